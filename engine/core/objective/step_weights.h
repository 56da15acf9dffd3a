#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "core/objective/objective_settings.h"

namespace cohort {

/// What the loss needs to know about a sample before any update.
struct SampleInfo {
    double advantage = 0;
    int64_t length = 0;
    std::vector<float> entropy;  ///< (tokens), from the sampler.
    bool truncated = false;
    double logprob = 0;       ///< The sampler's log-probability, summed over the tokens.
    std::string_view answer;  ///< Empty if the sample has no answer.
    bool right = false;
};

/// The counts that normalize a loss. They cover the whole step, so the split into micro-batches has no effect.
struct LossNormalizers {
    int64_t samples = 0;
    int64_t tokens = 0;                                                  ///< The tokens of unmasked samples.
    int64_t maxTokens = 0;                                               ///< The maximum completion length.
    int64_t vocabulary = 0;                                              ///< The number of ids that can be sampled.
    double entropyThreshold = -std::numeric_limits<double>::infinity();  ///< Tokens below it get no policy term.
    int64_t tokensKept = 0;                                              ///< The tokens at or above the threshold.
};

/// The weight of each sample in a step's loss.
struct StepWeights {
    struct Row {
        bool masked = false;  ///< Excluded from the loss, but still counted among the step's samples.
        double weight = 1;    ///< Multiplies the sample's policy term.
    };

    LossNormalizers size;
    std::vector<std::vector<Row>> rows;  ///< (groups, samples)

    static StepWeights of(const std::vector<std::vector<SampleInfo>>& groups, int64_t maxTokens, int64_t vocabulary,
                          const ObjectiveSettings& settings);
};

}  // namespace cohort
