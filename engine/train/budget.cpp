#include "train/budget.h"

#include <algorithm>

namespace cohort {

Budget Budget::preferred(const Footprint& model, at::Device device) {
    // What a micro-batch's tape may take, and likewise the sampler's cache.
    const int64_t bytes = std::max<int64_t>(device.is_cpu() ? 500'000'000 : 2'000'000'000, model.weights() / 4);
    return {std::clamp<int64_t>(bytes / model.tapePerToken / 64 * 64, 256, 16384), bytes / model.cachePerToken};
}

int64_t Budget::recordedTokens(at::Device device) const {
    // A GPU spends its sampling time starting kernels, so copying there would cost more than the forward pass it saves.
    return device.is_cpu() && !gradientCheckpointing ? 2 * microBatchTokens : 0;
}

}  // namespace cohort
