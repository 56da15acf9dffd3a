#pragma once

#include <string>
#include <vector>

#include "kernels/choice.h"
#include "model/weight.h"

namespace cohort {

/// The size of a matrix product. Each kernel takes its own shapes from these.
struct TrialSize {
    int64_t rows = 0;
    int64_t depth = 0;
    int64_t columns = 0;
};

struct TrialResults {
    std::vector<Tensor> tensors;
    std::string refusal;  ///< Why a graph was not used.
};

/// Calls one kernel in each of its forms, as a model placed so would, on inputs that are always the same.
TrialResults tryKernel(Kernel kernel, const Placement& placement, TrialSize size);

}  // namespace cohort
