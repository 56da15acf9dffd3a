#pragma once

#include "model/footprint.h"

namespace cohort {

/// How a step is cut to bound its memory. This affects its rounding, so it follows from the model and the device, and
/// never from the memory that happens to be free.
struct Budget {
    int64_t microBatchTokens = 0;
    int64_t cacheTokens = 0;  ///< In the sampler's cache.
    bool gradientCheckpointing = false;

    /// Large enough to keep the device busy, where memory is no concern.
    static Budget preferred(const Footprint& model, at::Device device);

    /// How many tokens' activations the sampler keeps for the update.
    int64_t recordedTokens(at::Device device) const;
};

}  // namespace cohort
