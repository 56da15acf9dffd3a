#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "base/metrics.h"
#include "objective/objective_settings.h"
#include "train/teacher.h"

namespace cohort {

struct UpdateSettings {
    ObjectiveSettings objective;
    TeacherSettings teacher;
    int64_t maxTokens = 0;
    double lossScale = 1;  ///< Multiplies the gradient, not the reported loss.
};

struct GradientReport {
    Metrics metrics;  ///< loss, kl and the clip ratios
    std::vector<int64_t> microBatches;
};

/// Sets each sample's reward and advantage from its scores.
void assignAdvantages(std::vector<Group>& groups, const std::vector<double>& rewardWeights,
                      const ObjectiveSettings& settings);

/// Adds the gradient of one step's loss to the policy's weights. `reference` is needed if beta is not 0.
/// On the first pass over a sample, records its old and reference log-probabilities and its KL.
GradientReport accumulateGradient(const Transformer& policy, const std::optional<Transformer>& reference,
                                  std::vector<Group>& groups, const UpdateSettings& settings,
                                  const std::stop_token& stop);

}  // namespace cohort
