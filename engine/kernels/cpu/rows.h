#pragma once

#include <ATen/Parallel.h>

#include <cmath>

#include "base/tensors.h"
#include "kernels/cpu/dispatch.h"

namespace cohort::cpu {

/// Whether the CPU kernels take this tensor as their activations. Everything else goes to the references.
inline bool handles(const Tensor& activations) {
    return activations.is_cpu() && activations.scalar_type() == at::kFloat;
}

/// An fp32 matrix whose rows are contiguous, as plain pointers.
class Matrix {
public:
    explicit Matrix(const Tensor& tensor)
        : data_(tensor.data_ptr<float>()), rows_(tensor.size(0)), width_(tensor.size(1)), stride_(tensor.stride(0)) {
        TORCH_CHECK(tensor.is_cpu() && (tensor.stride(1) == 1 || width_ == 1),
                    "expected contiguous rows on the CPU, got strides ", tensor.strides(), " on ", tensor.device());
    }

    float* operator[](int64_t row) const { return data_ + row * stride_; }
    int64_t rows() const { return rows_; }
    int64_t width() const { return width_; }
    int64_t stride() const { return stride_; }

private:
    float* data_;
    int64_t rows_;
    int64_t width_;
    int64_t stride_;
};

/// Calls `body(row)` for each row, on several threads if there is enough work to repay the hand-off.
template <typename Body>
void forEachRow(const Matrix& matrix, const Body& body) {
    constexpr int64_t kLeastValuesPerThread = 8192;
    at::parallel_for(0, matrix.rows(), kLeastValuesPerThread / matrix.width() + 1, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) body(row);
    });
}

/// The one formula for sampler and trainer, so that they agree to the bit.
inline float logProbability(float logit, float scale, const SoftmaxSums& sums) {
    return static_cast<float>((logit - sums.max) * scale - std::log(sums.sum));
}

}  // namespace cohort::cpu
