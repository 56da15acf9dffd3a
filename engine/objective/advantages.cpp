#include "objective/advantages.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/named.h"

namespace cohort {
namespace {

/// TRL's guard against dividing by a tiny deviation.
constexpr double kDeviationFloor = 1e-4;

struct Scaling {
    std::string_view name;
    double (*divisor)(const Spread& group, const Spread& batch);
};

constexpr std::array kScalings{
    Scaling{"group", [](const Spread& group, const Spread&) { return group.deviation + kDeviationFloor; }},
    Scaling{"batch", [](const Spread&, const Spread& batch) { return batch.deviation + kDeviationFloor; }},
    Scaling{"none", [](const Spread&, const Spread&) { return 1.0; }},
};

}  // namespace

Spread Spread::of(std::span<const std::optional<double>> values) {
    std::vector<double> present;
    for (const auto& value : values) {
        if (value) present.push_back(*value);
    }
    Spread spread{std::ssize(present), present.empty() ? 0 : present.front()};
    // The sum of equal values, divided by their count, can round to another value.
    if (std::adjacent_find(present.begin(), present.end(), std::not_equal_to<>()) == present.end()) return spread;

    const auto count = static_cast<double>(spread.count);
    spread.mean = std::accumulate(present.begin(), present.end(), 0.0) / count;
    double squares = 0;
    for (const double value : present) squares += (value - spread.mean) * (value - spread.mean);
    spread.deviation = std::sqrt(squares / (count - 1));
    return spread;
}

std::optional<double> weightedReward(const std::vector<Score>& scores, const std::vector<double>& weights) {
    std::optional<double> sum;
    for (size_t i = 0; i < scores.size(); ++i) {
        if (const auto value = scores[i].value) sum = sum.value_or(0) + weights.at(i) * *value;
    }
    return sum;
}

std::vector<std::vector<double>> advantages(const std::vector<GroupRewards>& groups,
                                            const ObjectiveSettings& settings) {
    const Scaling& scaling = findNamed(kScalings, settings.scaleRewards, "objective.scale_rewards");
    GroupRewards all;
    for (const auto& group : groups) all.insert(all.end(), group.begin(), group.end());
    const Spread batch = Spread::of(all);

    std::vector<std::vector<double>> result;
    for (const auto& group : groups) {
        const Spread spread = Spread::of(group);
        auto& scaled = result.emplace_back();
        for (const auto& reward : group) {
            scaled.push_back(reward ? (*reward - spread.mean) / scaling.divisor(spread, batch) : 0);
        }
    }
    return result;
}

}  // namespace cohort
