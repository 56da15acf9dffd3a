#include "train/budget.h"

#include <algorithm>

namespace cohort {

Budget Budget::preferred(const Footprint& model, at::Device device) {
    // What a micro-batch's tape may take, and likewise the sampler's cache.
    const int64_t bytes = std::max<int64_t>(device.is_cpu() ? 500'000'000 : 2'000'000'000, model.weights() / 4);
    // More rows than this no longer fit a CPU's caches.
    const int64_t most = device.is_cpu() ? 1024 : 16384;
    return {std::clamp<int64_t>(bytes / model.tapePerToken / 64 * 64, 256, most), bytes / model.cachePerToken};
}

int64_t Budget::recordedTokens(at::Device device) const {
    // A GPU's forward pass over many rows takes less time than copying each token's activations would.
    return device.is_cpu() && !gradientCheckpointing ? 4 * microBatchTokens : 0;
}

}  // namespace cohort
