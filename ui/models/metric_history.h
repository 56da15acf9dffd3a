#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/metrics.h"

namespace cohort {

struct MetricPoint {
    double step = 0;
    double value = 0;
};

using MetricPoints = std::vector<MetricPoint>;

struct MetricSeries {
    MetricPoints points;    ///< The finite values, in the order of their steps.
    int64_t notFinite = 0;  ///< How many were left out.
};

/// Every metric of a run, step by step. Any metric may be missing on any step.
class MetricHistory {
public:
    void add(int64_t step, const Metrics& metrics);

    bool has(const std::string& name) const { return series_.contains(name); }

    /// Empty if the metric was never reported.
    const MetricSeries& series(const std::string& name) const;

private:
    std::map<std::string, MetricSeries> series_;
};

/// An exponential moving average with no pull towards zero at the start. Each point counts `decay` times the next.
MetricPoints smoothed(const MetricPoints& points, double decay);

/// A decay that averages over about a tenth of the points, so that short and long runs look equally smooth.
double smoothingDecay(size_t count);

/// The ends, and the lowest and highest point of each of `buckets` stretches: cheap to draw, yet no spike is lost.
MetricPoints thinned(const MetricPoints& points, size_t buckets);

}  // namespace cohort
