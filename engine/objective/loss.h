#pragma once

#include <vector>

#include "objective/objective_settings.h"

namespace cohort {

/// What a loss is normalised by. It covers the whole step, so that cutting a step into pieces changes nothing.
struct StepSize {
    int64_t samples = 0;
    int64_t tokens = 0;
    int64_t maxTokens = 0;  ///< The longest that a completion may be.
};

/// Some of a step's samples, their tokens end to end.
struct LossInput {
    std::vector<float> logprobs;
    std::vector<float> oldLogprobs;
    std::vector<float> referenceLogprobs;  ///< Read only if beta is not 0.
    std::vector<int64_t> lengths;          ///< One for each sample, like advantages.
    std::vector<double> advantages;
};

/// These samples' share of the step's loss.
struct Loss {
    double value = 0;
    std::vector<float> gradient;  ///< With respect to logprobs.
    std::vector<float> kl;        ///< Per token; empty if beta is 0.
    int64_t clippedLow = 0;       ///< Tokens.
    int64_t clippedHigh = 0;
};

Loss computeLoss(const LossInput& input, const StepSize& step, const ObjectiveSettings& settings);

}  // namespace cohort
