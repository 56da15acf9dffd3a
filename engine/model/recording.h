#pragma once

#include <vector>

#include "model/layer.h"

namespace cohort {

/// The activations of many forward passes, a row for each token. Sampling already is the forward pass of the update
/// that follows it, so with a recording that update computes only its backward pass.
class Recording {
public:
    explicit Recording(int64_t capacity) : capacity_(capacity) {}

    /// False once more rows came than fit. Everything is forgotten then.
    bool whole() const { return rows_ <= capacity_; }

    /// The rows so far, which is also the number of the next.
    int64_t rows() const { return rows_; }

    /// Starts a pass of `count` rows. keep() then takes each of its stages in turn.
    void begin(int64_t count);
    void keep(size_t stage, const LayerTape& tape);

    const LayerTape& stage(size_t index) const { return stages_.at(index); }
    LayerTape gather(size_t stage, const Tensor& rows) const;

private:
    int64_t capacity_;
    int64_t first_ = 0;
    int64_t rows_ = 0;
    std::vector<LayerTape> stages_;
};

}  // namespace cohort
