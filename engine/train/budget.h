#pragma once

#include "model/transformer.h"

namespace cohort {

// Automatic sizes follow from the model and the kind of device, never from the memory that happens to be free: how a
// step is cut affects its rounding, and must be the same every time.

/// Tokens in one micro-batch of the update.
int64_t autoMicroBatchTokens(const Transformer& model);

/// Tokens in the sampler's cache.
int64_t autoCacheTokens(const Transformer& model);

}  // namespace cohort
