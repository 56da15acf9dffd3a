#pragma once

#include <QString>

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ui/models/run_model.h"

namespace cohort {

struct PlotSpec {
    std::string metric;
    QString title;
    QString help;
    std::optional<std::pair<double, double>> alwaysInView;  ///< Keeps rounding noise from filling the plot.
    QString note;                                           ///< Printed beside the plot.
    std::string heldOutMetric;                              ///< Drawn as marked points.
    double unit = 1;                                        ///< What the metric is divided by.
};

PlotSpec rewardPlot();

/// The plots that this run has a use for, in the order shown.
std::vector<PlotSpec> smallPlots(const RunState& run);

struct HeadlineFigure {
    QString caption;
    QString value;
    QString detail;
};

using HeadlineFigures = std::array<HeadlineFigure, 3>;

/// Held-out reward before and now, and the time that a step takes.
HeadlineFigures headlineFigures(const RunState& run);

}  // namespace cohort
