#pragma once

#include <QDialog>

class QLineEdit;
class QTreeWidget;

namespace cohort {

class PlotGrid;
class PlotScene;

/// Every metric of the shown runs, to search and tick. The plots follow at once.
class MetricChooser : public QDialog {
public:
    MetricChooser(QWidget* parent, const PlotScene& scene, PlotGrid& grid);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void tick();
    void filter();

    PlotGrid& grid_;
    QLineEdit* search_;
    QTreeWidget* list_;
};

}  // namespace cohort
