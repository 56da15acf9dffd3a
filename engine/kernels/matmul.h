#pragma once

#include "base/tensors.h"
#include "kernels/quantized.h"

namespace cohort {

enum class Into { Replace, Add };

/// out = alpha · a · b, or out += that. All three may be narrowed views, and a and b transposed ones.
/// The product is taken in a's type: b may be narrower (16-bit weights) and out wider (an fp32 gradient). But if b is
/// bf16, a processor that multiplies in that type rounds a to it.
void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const Tensor& b, double alpha = 1);

/// The CPU decodes b a few rows at a time. So does a GPU if a has few rows; else it decodes b whole, for this product
/// alone.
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
