#pragma once

#include "ui/plots/plot_spec.h"

namespace cohort {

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

}  // namespace cohort
