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
    double lossScale = 1;    ///< Multiplies the gradient, not the reported loss.
    int64_t vocabulary = 0;  ///< The ids that can be sampled.
};

struct GradientReport {
    Metrics metrics;  ///< The loss's own.
    std::vector<int64_t> microBatches;
    bool allMasked = false;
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
