#pragma once

#include "kernels/cuda/all.h"

namespace cohort::testing {

/// A GPU promises no order, so a kernel must give the same bits in both.
enum class ThreadOrder { Rising, Falling };

/// For blocks, and for the threads within each. It starts as Falling, which careless code is less likely to survive.
void setThreadOrder(ThreadOrder order);

/// Runs a CUDA kernel's body on the host, one thread after another from barrier to barrier.
void runKernelOnHost(const cuda::AnyKernel& kernel, const cuda::Grid& grid);

/// How often that has been called.
int64_t kernelsRunOnHost();

}  // namespace cohort::testing
