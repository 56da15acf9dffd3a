#include "objective/advantages.h"

#include <array>
#include <cmath>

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
    // Welford's running mean never moves off a value that repeats, where a sum divided by the count would.
    Spread spread;
    double squares = 0;
    for (const auto& value : values) {
        if (!value) continue;
        const double distance = *value - spread.mean;
        spread.mean += distance / static_cast<double>(++spread.count);
        squares += distance * (*value - spread.mean);
    }
    if (spread.count > 1) spread.deviation = std::sqrt(squares / static_cast<double>(spread.count - 1));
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
