#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/score.h"
#include "objective/objective_settings.h"

namespace cohort {

/// One group's rewards. A sample that no reward applied to has none.
using GroupRewards = std::vector<std::optional<double>>;

/// Of the values that are there.
struct Spread {
    int64_t count = 0;
    double mean = 0;
    double deviation = 0;  ///< The sample deviation; exactly 0 when all values are equal.

    static Spread of(std::span<const std::optional<double>> values);
};

/// A reward that does not apply adds nothing; if none applies there is no sum.
std::optional<double> weightedReward(const std::vector<Score>& scores, const std::vector<double>& weights);

/// Each reward's distance from its group's mean, scaled as the settings say. Exactly 0 in a group without signal, and
/// for a sample without a reward.
std::vector<std::vector<double>> advantages(const std::vector<GroupRewards>& groups, const ObjectiveSettings& settings);

}  // namespace cohort
