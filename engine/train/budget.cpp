#include "train/budget.h"

#include <algorithm>

namespace cohort {
namespace {

/// What a micro-batch's tape may take, and likewise the sampler's cache.
int64_t workingBytes(const Transformer& model) {
    int64_t weightBytes = 0;
    for (const Weight& weight : model.weights()) weightBytes += static_cast<int64_t>(weight.value.nbytes());
    const int64_t least = model.placement().device.is_cpu() ? 500'000'000 : 2'000'000'000;
    return std::max(least, weightBytes / 4);
}

}  // namespace

int64_t autoMicroBatchTokens(const Transformer& model) {
    return std::clamp<int64_t>(workingBytes(model) / model.tapeBytesPerToken() / 64 * 64, 256, 16384);
}

int64_t autoCacheTokens(const Transformer& model) {
    return workingBytes(model) / model.cacheBytesPerToken();
}

}  // namespace cohort
