#include "core/train/policy_logprobs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/kernels/kernel_selection.h"
#include "core/objective/listwise.h"

namespace cohort {
namespace {

double sumOverTokens(const std::vector<float>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

bool samplerMatchesTrainer(const Placement& placement) {
    constexpr std::array kKernels{Kernel::Gemm,       Kernel::Norm,    Kernel::Activation,
                                  Kernel::Recurrence, Kernel::Experts, Kernel::LogProbs};
    return placement.device.is_cpu() &&
           std::ranges::none_of(kKernels, [](Kernel kernel) { return isKernelDisabled(at::kCPU, kernel); });
}

PolicyLogprobs::PolicyLogprobs(const Transformer& policy, std::vector<PromptGroup> promptGroups, bool onPolicy,
                               const ScorerSettings& settings, const std::stop_token& stop)
    : promptGroups_(std::move(promptGroups)) {
    const bool known = onPolicy && samplerMatchesTrainer(policy.placement());
    std::vector<PromptGroup> copies = promptGroups_;
    for (PromptGroup& promptGroup : copies) {
        for (Sample*& sample : promptGroup.samples) {
            Sample& copy =
                current_[sample] = {.tokens = sample->tokens, .routes = sample->routes, .mask = sample->mask};
            if (known) copy.logprobs = sample->logprobs;
            sample = &copy;
        }
    }
    if (!known) SequenceScorer(policy, settings, stop).computeLogprobs(copies, &Sample::logprobs);
    for (const PromptGroup& promptGroup : promptGroups_) {
        for (Sample* sample : promptGroup.samples) {
            if (sample->oldLogprobs.empty()) sample->oldLogprobs = current_.at(sample).logprobs;
        }
    }
}

std::vector<float> PolicyLogprobs::kl(const Sample& sample) const {
    std::vector<float> values = current_.at(&sample).logprobs;
    for (size_t i = 0; i < values.size(); ++i) {
        const double gap = double{sample.referenceLogprobs.at(i)} - values[i];
        values[i] = static_cast<float>(std::expm1(gap) - gap);
    }
    return values;
}

double PolicyLogprobs::meanKl() const {
    double sum = 0;
    size_t tokens = 0;
    for (const PromptGroup& promptGroup : promptGroups_) {
        for (const Sample* sample : promptGroup.samples) {
            sum += sumOverTokens(kl(*sample));
            tokens += sample->sampledCount();
        }
    }
    return sum / static_cast<double>(std::max<size_t>(tokens, 1));
}

Metrics PolicyLogprobs::applyListwise(StepSamples& step, const ObjectiveSettings& settings) const {
    std::vector<std::vector<ListwiseSample>> groups;
    std::vector<StepSamples::Row*> rows;
    for (const PromptGroup& promptGroup : promptGroups_) {
        auto& group = groups.emplace_back();
        for (const Sample* sample : promptGroup.samples) {
            step.rows.at(sample).advantage = 0;
            if (!sample->reward) continue;
            group.push_back({*sample->reward, sample->sampledCount(), sumOverTokens(current_.at(sample).logprobs),
                             sumOverTokens(sample->oldLogprobs), sumOverTokens(sample->referenceLogprobs)});
            rows.push_back(&step.rows.at(sample));
        }
    }
    const ListwiseLoss loss = listwiseLoss(groups, settings);
    auto row = rows.begin();
    for (const auto& gradients : loss.gradients) {
        for (const double gradient : gradients) (*row++)->advantage = -gradient;
    }
    return loss.metrics;
}

}  // namespace cohort
