#include "train/optimizer.h"

#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/stack.h>

#include <cmath>

#include "base/safetensors.h"

namespace cohort {

Optimizer::Optimizer(std::vector<Weight> weights, OptimizerSettings settings) : settings_(std::move(settings)) {
    for (Weight& weight : weights) {
        const Tensor zeros = weight.grad.new_zeros(weight.grad.sizes());
        slots_.push_back({std::move(weight), zeros, zeros.clone()});
    }
}

void Optimizer::clearGradients() const {
    for (const Slot& slot : slots_) slot.weight.grad.zero_();
}

double Optimizer::step(double learningRate, double lossScale) {
    std::vector<Tensor> gradients;
    for (const Slot& slot : slots_) gradients.push_back(slot.weight.grad);
    if (lossScale != 1) at::_foreach_mul_(gradients, 1 / lossScale);
    const auto norm = at::stack(at::_foreach_norm(gradients)).to(at::kDouble).norm().item<double>();
    if (!std::isfinite(norm)) return norm;
    // The same guard against a zero norm as PyTorch's clip_grad_norm_.
    const double shrink = settings_.maxGradNorm / (norm + 1e-6);
    if (settings_.maxGradNorm > 0 && shrink < 1) at::_foreach_mul_(gradients, shrink);

    ++updates_;
    apply(true, learningRate);
    apply(false, learningRate);
    for (const Slot& slot : slots_) slot.weight.refresh();
    return norm;
}

void Optimizer::apply(bool decayed, double learningRate) const {
    std::vector<Tensor> masters;
    std::vector<Tensor> gradients;
    std::vector<Tensor> means;
    std::vector<Tensor> meanSquares;
    for (const Slot& slot : slots_) {
        if ((slot.weight.master.dim() > 1) != decayed) continue;
        masters.push_back(slot.weight.master);
        gradients.push_back(slot.weight.grad);
        means.push_back(slot.mean);
        meanSquares.push_back(slot.meanSquare);
    }
    if (masters.empty()) return;
    const std::vector<Tensor> steps(masters.size(), masters.front().new_full({}, updates_));
    at::_fused_adamw_(masters, gradients, means, meanSquares, {}, steps, learningRate, settings_.beta1, settings_.beta2,
                      decayed ? settings_.weightDecay : 0, settings_.epsilon, /*amsgrad=*/false, /*maximize=*/false);
}

void Optimizer::save(const std::filesystem::path& file) const {
    NamedTensors tensors{{"step", toTensor(std::vector{updates_})}};
    for (const auto& [weight, mean, meanSquare] : slots_) {
        tensors[weight.name + ".exp_avg"] = weight.asStored(mean);
        tensors[weight.name + ".exp_avg_sq"] = weight.asStored(meanSquare);
    }
    writeSafetensors(file, tensors);
}

void Optimizer::load(const std::filesystem::path& file) {
    SafetensorsFile stored(file);
    const auto read = [&](const std::string& name, const Tensor& into) { into.copy_(stored.read(name, into.sizes())); };
    for (const auto& [weight, mean, meanSquare] : slots_) {
        read(weight.name + ".exp_avg", weight.asStored(mean));
        read(weight.name + ".exp_avg_sq", weight.asStored(meanSquare));
    }
    updates_ = stored.read("step", {1}).item<int64_t>();
}

}  // namespace cohort
