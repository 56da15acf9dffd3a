#include "ui/models/metric_history.h"

#include <algorithm>
#include <cmath>

namespace cohort {

void MetricHistory::add(int64_t step, const Metrics& metrics) {
    for (const auto& [name, value] : metrics) {
        MetricSeries& target = series_[name];
        if (std::isfinite(value)) {
            target.points.push_back({static_cast<double>(step), value});
        } else {
            ++target.notFinite;
        }
    }
}

const MetricSeries& MetricHistory::series(const std::string& name) const {
    static const MetricSeries kNone;
    const auto found = series_.find(name);
    return found == series_.end() ? kNone : found->second;
}

MetricPoints smoothed(const MetricPoints& points, double decay) {
    MetricPoints result = points;
    double weight = 0;
    double mean = 0;
    for (MetricPoint& point : result) {
        weight = weight * decay + 1;
        const double share = 1 / weight;
        mean = (1 - share) * mean + share * point.value;
        point.value = mean;
    }
    return result;
}

double smoothingDecay(size_t count) {
    const double span = std::clamp(static_cast<double>(count) / 10, 4.0, 1000.0);
    return 1 - 2 / (span + 1);
}

MetricPoints thinned(const MetricPoints& points, size_t buckets) {
    if (points.size() <= 2 * buckets + 2) return points;
    const auto lower = [](const MetricPoint& a, const MetricPoint& b) { return a.value < b.value; };
    const auto edge = [&](size_t bucket) { return points.data() + 1 + bucket * (points.size() - 2) / buckets; };
    MetricPoints result{points.front()};
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
        const auto [low, high] = std::minmax_element(edge(bucket), edge(bucket + 1), lower);
        result.push_back(*std::min(low, high));
        result.push_back(*std::max(low, high));
    }
    result.push_back(points.back());
    return result;
}

}  // namespace cohort
