#include "train/trace.h"

#include <ATen/ops/stack.h>

#include <limits>

#include "base/hash.h"

namespace cohort {
namespace {

/// Each tensor's bits are summed as integers where they live. That is exact in any order, and moves one number a
/// tensor.
std::string hashWeights(const std::vector<Weight>& weights) {
    std::vector<Tensor> sums;
    for (const Weight& weight : weights) {
        const Tensor flat = weight.master.view(-1);
        const bool inPairs = flat.numel() % 2 == 0 && flat.storage_offset() % 2 == 0;
        sums.push_back(flat.view(inPairs ? at::kLong : at::kInt).sum());
    }
    return Hash().add(toVector<int64_t>(at::stack(sums))).hex();
}

}  // namespace

StepTrace traceStep(const std::vector<Group>& groups, const std::vector<Weight>& trainable,
                    std::vector<int64_t> microBatches) {
    Hash prompts;
    Hash tokens;
    std::vector<double> rewards;
    for (const Group& group : groups) {
        prompts.add(group.promptTokens);
        for (const Sample& sample : group.samples) {
            tokens.add(sample.tokens);
            rewards.push_back(sample.reward.value_or(std::numeric_limits<double>::quiet_NaN()));
        }
    }
    return {prompts.hex(), tokens.hex(), Hash().add(rewards).hex(), hashWeights(trainable), std::move(microBatches)};
}

}  // namespace cohort
