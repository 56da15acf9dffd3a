#pragma once

#include "base/tensors.h"

namespace cohort {

enum class NormKind { Rms, Layer };

/// Normalises each row of x and scales it by `weight`.
Tensor normalize(NormKind kind, const Tensor& x, const Tensor& weight, double epsilon);

/// The gradient of normalize() with respect to x.
Tensor normalizeBackward(NormKind kind, const Tensor& dy, const Tensor& x, const Tensor& weight, double epsilon);

namespace reference {
Tensor normalize(NormKind kind, const Tensor& x, const Tensor& weight, double epsilon);
Tensor normalizeBackward(NormKind kind, const Tensor& dy, const Tensor& x, const Tensor& weight, double epsilon);
}  // namespace reference

}  // namespace cohort
