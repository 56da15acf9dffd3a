#pragma once

#include <optional>
#include <tuple>

#include "ui/models/dashboard.h"
#include "ui/widgets/parts.h"

class QBoxLayout;
class QCPGraph;
class QCPItemText;
class QCustomPlot;

namespace cohort {

/// One metric: its title and latest value over a faint raw line and a smoothed one. Its object name is the metric's.
class PlotCard : public Card {
public:
    explicit PlotCard(PlotSpec spec);

    const PlotSpec& spec() const { return spec_; }

    /// Puts a widget to the right of the plot.
    void addBeside(QWidget* widget, int stretch);

    /// Redraws if the run has moved on. `whileEmpty` stands in the plot until it has a point.
    void refresh(const RunState& run, const QString& whileEmpty = {});

protected:
    void changeEvent(QEvent* event) override;

private:
    void setUpAxes();
    void setUpLegend();
    void applyColors();
    void fitAxes(const RunState& run);

    PlotSpec spec_;
    QBoxLayout* row_;
    QLabel* latest_;
    QCustomPlot* plot_;
    QCPGraph* raw_;
    QCPGraph* smooth_;
    QCPGraph* heldOut_;
    QCPItemText* placeholder_;
    std::optional<std::tuple<int64_t, size_t, size_t, QString>> drawn_;  ///< Step, point counts and placeholder.
};

}  // namespace cohort
