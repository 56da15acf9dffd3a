#pragma once

#include "ui/plots/plot_legend.h"

namespace cohort {

/// Each curve's value at a step. It floats over the plots, since a small one has no room for ten rows.
class PlotReadout : public QWidget {
public:
    explicit PlotReadout(QWidget* parent);

    /// It stands by the column `x` of `plot`, and clear of the plot if there is room. The hit's run is bold.
    void present(PlotScene& scene, const PlotSpec& spec, const PlotHit& hit, const QWidget& plot, double x);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString heading_;
    std::vector<PlotKey> rows_;
    size_t bold_ = 0;
    int labelWidth_ = 0;
};

}  // namespace cohort
