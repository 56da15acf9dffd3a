#pragma once

#include <QScrollArea>

#include <vector>

#include "ui/models/run_model.h"

class QGridLayout;
class QLabel;

namespace cohort {

class PlotCard;

/// The reward with the headline figures, over a grid of smaller plots that flows to fit the width.
class CurvesView : public QScrollArea {
public:
    explicit CurvesView(const RunModel& run);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    struct FigureLabels {
        QLabel* caption;
        QLabel* value;
        QLabel* detail;
    };

    QWidget* makeHeadline();
    void refresh();
    void matchSmallPlots();
    void arrange();

    const RunModel& run_;
    PlotCard* reward_;
    std::vector<PlotCard*> small_;
    std::vector<FigureLabels> figures_;
    QGridLayout* grid_;
};

}  // namespace cohort
