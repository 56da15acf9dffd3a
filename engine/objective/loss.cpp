#include "objective/loss.h"

#include <c10/core/GradMode.h>

#include <array>

#include "base/named.h"
#include "base/tensors.h"

namespace cohort {
namespace {

struct LossType {
    std::string_view name;
    int64_t (*tokenDivisor)(int64_t sampleLength, const StepSize& step);
};

constexpr std::array kLossTypes{
    LossType{"grpo", [](int64_t length, const StepSize& step) { return step.samples * length; }},
    LossType{"dapo", [](int64_t, const StepSize& step) { return step.tokens; }},
    LossType{"dr_grpo", [](int64_t, const StepSize& step) { return step.samples * step.maxTokens; }},
};

Tensor inFp64(const std::vector<float>& values) {
    return toTensor(values).to(at::kDouble);
}

}  // namespace

std::vector<std::string> lossTypes() {
    return namesOf(kLossTypes);
}

// There is one number a token, so this runs on the CPU in fp64 whatever the model's device, and autograd derives it.
Loss computeLoss(const LossInput& input, const StepSize& step, const ObjectiveSettings& settings) {
    const LossType& type = findNamed(kLossTypes, settings.lossType, "objective.loss_type");
    std::vector<double> tokenAdvantages;
    std::vector<int64_t> divisors;
    for (size_t i = 0; i < input.lengths.size(); ++i) {
        tokenAdvantages.insert(tokenAdvantages.end(), input.lengths[i], input.advantages[i]);
        divisors.insert(divisors.end(), input.lengths[i], type.tokenDivisor(input.lengths[i], step));
    }

    const c10::AutoGradMode recording(true);
    const Tensor logprobs = inFp64(input.logprobs).requires_grad_();
    const Tensor advantage = toTensor(tokenAdvantages);
    const Tensor logRatio = logprobs - inFp64(input.oldLogprobs);
    // Masked before the exponential: an overflowed ratio times a zero advantage would be NaN.
    const Tensor ratio = logRatio.masked_fill(advantage == 0, 0).exp();
    const double low = 1 - settings.epsilon;
    const double high = 1 + settings.epsilonHigh.value_or(settings.epsilon);
    Tensor perToken = -(ratio * advantage).minimum(ratio.clamp(low, high) * advantage);

    Loss loss;
    if (settings.beta != 0) {
        const Tensor gap = inFp64(input.referenceLogprobs) - logprobs;
        Tensor kl = gap.expm1() - gap;
        if (settings.biasCorrectedKl) kl = kl * logRatio.exp();
        perToken = perToken + settings.beta * kl;
        loss.kl = toVector<float>(kl.detach());
    }
    const Tensor total = (perToken / toTensor(divisors)).sum();
    total.backward();

    loss.value = total.item<double>();
    loss.gradient = toVector<float>(logprobs.grad());
    loss.clippedLow = (ratio < low).logical_and(advantage < 0).sum().item<int64_t>();
    loss.clippedHigh = (ratio > high).logical_and(advantage > 0).sum().item<int64_t>();
    return loss;
}

}  // namespace cohort
