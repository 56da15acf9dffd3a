#pragma once

#include <torch/library.h>

namespace cohort::testing {

/// Gives the test device LibTorch's variable-length flash attention, in plain fp64. What the real operators refuse, and
/// what they would silently get wrong, both throw: see docs/libtorch-on-cuda.md.
void addFlashStandIns(torch::Library& operators);

struct FlashStandIn {
    int capability = 80;  ///< Of the GPU that it stands in for.
    int64_t calls = 0;
};

FlashStandIn& flashStandIn();

}  // namespace cohort::testing
