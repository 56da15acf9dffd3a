#pragma once

#include <QString>

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/metric_table.h"

namespace cohort {

inline constexpr const char* kMainPlot = "reward";

using MetricNames = std::set<std::string>;

struct PlotSpec {
    std::string metric;
    QString title;
    QString help;
    std::optional<std::pair<double, double>> inView;  ///< Keeps rounding noise from filling the plot.
    bool smooths = true;                              ///< False for what has no noise.
    QString note;                                     ///< Printed beside the plot.
    std::string line;                                 ///< The metric of training steps, if any...
    std::string heldOut;                              ///< ...and that of evaluations.
    double unit = 1;                                  ///< What values are divided by.
};

/// For any name at all.
PlotSpec plotSpecOf(const std::string& metric);

/// What the user has changed of the default plots. It is remembered, and the defaults still follow each run.
class PlotChoice {
public:
    PlotChoice();

    /// In the order shown.
    std::vector<std::string> among(const MetricNames& reported) const;

    void choose(const std::string& metric, bool wanted);
    bool isLog(const std::string& metric) const { return log_.contains(metric); }
    void setLog(const std::string& metric, bool log);
    void reset();

private:
    void save() const;

    MetricNames added_;
    MetricNames removed_;
    MetricNames log_;
};

struct HeadlineFigure {
    QString caption;
    QString value;
    QString detail;
};

using HeadlineFigures = std::array<HeadlineFigure, 3>;

/// Held-out reward before and now, and the time that a step takes.
HeadlineFigures headlineFigures(const MetricTable& metrics, bool evaluates);

/// Like formatFigure, but in words if it is not finite.
QString formatPlotValue(double value);

}  // namespace cohort
