#pragma once

#include <QScrollArea>
#include <QTimer>

#include "ui/plots/plot_card.h"
#include "ui/plots/plot_choice.h"

namespace cohort {

class EmptyState;

/// The cards in rows. Only those in view are drawn, a few in each turn of the event loop.
class PlotGrid : public QScrollArea {
    Q_OBJECT

public:
    /// `choose` is offered when no plot is left.
    PlotGrid(PlotScene& scene, PlotRenderer& renderer, PlotReadout& readout, QAction* choose);

    const PlotChoice& choice() const { return choice_; }
    void choose(const std::string& metric, bool wanted);
    void setLog(const std::string& metric, bool log);
    void resetChoice();

    /// In order. Those of a finding's evidence come first while it is shown.
    const std::vector<std::string>& metrics() const { return metrics_; }

    /// The plot that last had the focus, or else the first. Empty if there is none.
    std::string active() const;

    /// Empty: all are shown.
    const std::string& enlarged() const { return enlarged_; }
    void enlarge(const std::string& metric);

    /// Whether every plot in view is up to date.
    bool settled() const { return nextToDraw() == nullptr; }

Q_SIGNALS:
    void changed();
    void menuWanted(const QPoint& place);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void refresh();
    void addCard(const std::string& metric);
    void arrange();
    PlotCard* nextToDraw() const;
    void drawSome();

    PlotScene& scene_;
    PlotRenderer& renderer_;
    PlotReadout& readout_;
    EmptyState* empty_;
    PlotChoice choice_;
    std::vector<std::string> metrics_;
    std::map<std::string, PlotCard*> cards_;
    std::vector<PlotCard*> waitingOrder_;  ///< The one that was drawn longest ago is first.
    int evidence_ = 0;                     ///< How many of the first metrics are a finding's.
    std::string active_;
    std::string enlarged_;
    QTimer drawing_;
};

}  // namespace cohort
