#pragma once

#include <filesystem>
#include <vector>

#include "model/weight.h"
#include "train/optimizer_settings.h"

namespace cohort {

/// AdamW on fp32 masters, with clipping. Biases and norms get no weight decay.
class Optimizer {
public:
    Optimizer(std::vector<Weight> weights, OptimizerSettings settings);

    void clearGradients() const;

    /// Returns the gradient's norm before clipping. If that is not finite, nothing is changed.
    double step(double learningRate, double lossScale = 1);

    void save(const std::filesystem::path& file) const;
    void load(const std::filesystem::path& file);

private:
    struct Slot {
        Weight weight;
        Tensor mean;
        Tensor meanSquare;
    };

    void apply(bool decayed, double learningRate) const;

    std::vector<Slot> slots_;
    OptimizerSettings settings_;
    int64_t updates_ = 0;
};

}  // namespace cohort
