#pragma once

#include "base/tensors.h"
#include "kernels/choice.h"

namespace cohort::cuda {

/// Whether this build has the CUDA kernels. It asks nothing of a driver.
bool isBuilt();

/// Whether they run on this device.
bool available(at::Device device);

/// Whether the CUDA kernel takes these activations. If not, the caller goes on to another.
bool takes(Kernel kernel, const Tensor& activations);

}  // namespace cohort::cuda
