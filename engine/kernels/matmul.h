#pragma once

#include "base/tensors.h"
#include "kernels/quantized.h"

namespace cohort {

enum class Into { Replace, Add };

/// out = alpha · a · b, or out += that. Any of the three may be a transposed or narrowed view.
/// The product is taken in a's type: b may be narrower (16-bit weights) and out wider (an fp32 gradient).
void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const Tensor& b, double alpha = 1);

/// On the CPU, b is decoded a few rows at a time; elsewhere, whole and for this product alone.
void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const QuantizedMatrix& b);

/// a · b, in a's type.
Tensor matrixProduct(const Tensor& a, const Tensor& b);

namespace reference {
void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const Tensor& b, double alpha);
}

namespace cpu {
void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const Tensor& b, double alpha);
void multiplyByCodes(const Tensor& out, Into mode, const Tensor& a, const QuantizedMatrix& b);
}  // namespace cpu

}  // namespace cohort
