#include "system/memory_plan.h"

#include <ATen/detail/CUDAHooksInterface.h>

#include <algorithm>

#include "kernels/log_probs.h"
#include "rollout/sampler.h"

namespace cohort {
namespace {

constexpr int64_t kFloatBytes = 4;

/// Follows the sampler and the teacher through the largest step, counting bytes.
class Estimator {
public:
    explicit Estimator(const Workload& workload)
        : work_(workload),
          size_(Footprint::of(workload.model, workload.lora, workload.placement)),
          device_(workload.placement.device),
          sharding_(workload.placement.sharding),
          stepPrompts_(shareOf(workload.rollout.promptsPerStep)),
          prompt_(workload.longestPrompt),
          valueBytes_(static_cast<int64_t>(c10::elementSize(workload.placement.activations()))),
          layerPerToken_(size_.layerPerToken) {}

    const Footprint& size() const { return size_; }

    MemoryPlan plan(const Budget& budget) const {
        const RolloutSettings& rollout = work_.rollout;
        MemoryPlan plan{size_, budget, always(), {loading()}, offloaded()};
        plan.phases.push_back(sampling("sampling", budget, shareOf(rollout.promptsPerStep * work_.updatesPerRollout),
                                       rollout.groupSize, recordedRows(budget)));
        plan.phases.push_back(update(budget));
        if (work_.evalRows > 0) plan.phases.push_back(sampling("evaluation", budget, shareOf(work_.evalRows), 1, 0));
        // Freed blocks seldom suit the next request exactly. The share is measured on the CPU.
        for (MemoryPhase& phase : plan.phases) phase.parts.push_back({"slack", phase.bytes() / 32});
        return plan;
    }

private:
    bool trainsAll() const { return work_.lora.rank == 0; }
    int64_t shareOf(int64_t whole) const { return divideUp(whole, work_.workers); }
    int64_t shareIf(bool split, int64_t whole) const { return split ? shareOf(whole) : whole; }
    int64_t groupRows() const { return prompt_ + int64_t{work_.rollout.groupSize} * (work_.rollout.maxTokens - 1); }
    int64_t stepRows() const { return stepPrompts_ * groupRows(); }
    int64_t recordedRows(const Budget& budget) const {
        return work_.updatesPerRollout > 1 ? 0 : std::min(stepRows(), budget.recordedTokens(device_));
    }

    /// Measured on the CPU: the libraries, and a tokenizer's tables. A GPU's is the usual size of a CUDA context.
    int64_t program() const {
        if (!device_.is_cpu()) return 700'000'000;
        const int64_t libraries = at::detail::getCUDAHooks().isBuilt() ? 400'000'000 : 150'000'000;
        return libraries + 250 * work_.model.vocabulary + work_.dataBytes;
    }

    /// In fp32.
    int64_t trained() const { return kFloatBytes * (trainsAll() ? size_.parameters : size_.adapterParameters); }
    int64_t baseWeights() const { return size_.tables + size_.layers + size_.otherNorms; }
    /// A fresh adapter's reference is the base itself.
    int64_t referenceWeights() const { return work_.withReference && trainsAll() ? baseWeights() : 0; }

    /// What stays with a worker of so many base weights, and of so much that goes with the optimizer.
    int64_t keptWeights(int64_t whole) const {
        return sharding_.offloadWeights ? 0 : shareIf(sharding_.splitsWeights(), whole);
    }
    int64_t keptState(int64_t whole) const {
        return sharding_.offloadOptimizer ? 0 : shareIf(sharding_.splitsOptimizer(), whole);
    }

    MemoryPhase always() const {
        const Placement& placement = work_.placement;
        const bool narrow = (trainsAll() ? placement.weights : placement.activations()) != at::kFloat;
        const int64_t masters = narrow || (trainsAll() && sharding_.offloadWeights) ? keptState(trained()) : 0;
        return {"always",
                {{"program", program()},
                 {"weights", keptWeights(baseWeights()) + size_.adapter},
                 {"reference", keptWeights(referenceWeights()) + (work_.referenceFollows ? masters : 0)},
                 {"masters", masters},
                 {"gradients", sharding_.splitsGradients() ? keptState(trained()) : trained()},
                 {"optimizer", keptState(2 * trained())}}};
    }

    /// Masters, gradients and two moments; and the weights.
    int64_t offloaded() const {
        const int64_t state = (work_.referenceFollows ? 5 : 4) * shareIf(sharding_.splitsOptimizer(), trained());
        return (sharding_.offloadOptimizer ? state : 0) +
               (sharding_.offloadWeights ? shareOf(baseWeights() + referenceWeights()) : 0);
    }

    /// The tables stay throughout an update. Of the layers, one is computed while the next arrives and the last leaves.
    int64_t inTransit() const {
        const int64_t layers = work_.model.layers;
        const int64_t weights = size_.tables - keptWeights(size_.tables) + 2 * size_.layers / layers;
        const int64_t tables =
            trainsAll() ? size_.tables / static_cast<int64_t>(c10::elementSize(work_.placement.weights)) * kFloatBytes
                        : 0;
        const int64_t gradients = tables + 3 * (trained() - tables) / layers;
        return (sharding_.splitsWeights() ? weights : 0) + (sharding_.splitsGradients() ? gradients : 0);
    }

    /// One tensor at a time is held as stored. The tables come first, while the layers' memory is still free.
    MemoryPhase loading() const {
        if (!device_.is_cpu()) return {"loading"};
        const int64_t storedBytes = work_.model.storedDtype().ends_with("16") ? 2 : kFloatBytes;
        const int64_t table = work_.model.vocabulary * work_.model.width;
        const bool asStored = storedBytes == static_cast<int64_t>(c10::elementSize(work_.placement.weights));
        const int64_t converting = asStored ? 0 : table * storedBytes - size_.layers;
        // A checkpoint of every weight is read back in fp32.
        const int64_t largest =
            trainsAll() ? std::max(table, size_.largestMatrix) * kFloatBytes : size_.largestMatrix * storedBytes;
        return {"loading", {{"file", std::max(converting, largest)}}};
    }

    /// What the reference kernels gather and widen, which the CPU's own do not.
    int64_t scratch(int64_t rows) const {
        if (device_.is_cpu() && !work_.placement.plainAttention) return 0;
        const AttentionShape& shape = work_.model.attention;
        const int64_t scores = rows * (prompt_ + work_.rollout.maxTokens) * shape.heads;
        const int64_t decoded = work_.placement.quantization && !device_.is_cpu() ? size_.largestMatrix : 0;
        return 4 * kFloatBytes * std::min(scores, Attention::kMostBlockValues) + 2 * kFloatBytes * decoded;
    }

    /// To repeat its bits, flash attention's backward pass gives each of a large GPU's processors sums of its own.
    int64_t flashSums(int64_t rows) const {
        constexpr int64_t kProcessors = 132;
        const AttentionShape& shape = work_.model.attention;
        return device_.is_cuda() ? rows * (kProcessors + shape.heads) * shape.headSize * kFloatBytes : 0;
    }

    MemoryPhase sampling(const char* name, const Budget& budget, int64_t prompts, int64_t groupSize,
                         int64_t recorded) const {
        const int64_t length = work_.rollout.maxTokens;
        const int64_t most = SamplingRoom().samples;
        const int64_t longest = prompt_ + length;
        const int64_t slots =
            std::max(std::min({budget.cacheTokens, prompts * (prompt_ + groupSize * length), most * longest}), longest);
        // Prompts shorter than the longest leave room for more samples.
        const int64_t samples = std::min({(slots - prompt_) / length, prompts * groupSize, most});
        const int64_t groups = divideUp(samples, groupSize);
        const int64_t rows =
            std::max(std::min(std::min(groups, divideUp(budget.microBatchTokens, prompt_)) * prompt_, slots), samples);
        // The graph holds a row for each sample, and new prompts and their samples need theirs beside it.
        const int64_t logits = (groups + 2 * samples) * work_.model.vocabulary * kFloatBytes;
        MemoryPhase phase{name,
                          {{"cache", slots * size_.cachePerToken},
                           {"activations", recorded * size_.tapePerToken + 2 * rows * layerPerToken_ + scratch(rows)},
                           {"logits", logits}}};
        if (sharding_.splitsWeights()) phase.parts.push_back({"gathered", baseWeights() - keptWeights(baseWeights())});
        return phase;
    }

    MemoryPhase update(const Budget& budget) const {
        const RolloutSettings& rollout = work_.rollout;
        const int64_t tokens = budget.microBatchTokens;
        const int64_t groups = std::clamp<int64_t>(tokens / groupRows(), 1, stepPrompts_);
        const int64_t promptRows = groups * prompt_;
        const int64_t room = std::max(tokens - promptRows, tokens / 2);
        const int64_t samples =
            std::clamp<int64_t>(room / std::max(rollout.maxTokens - 1, 1), 1, groups * rollout.groupSize);
        const int64_t pieceRows = samples * rollout.maxTokens;
        const int64_t rows = promptRows + pieceRows;

        // A step whose samples end early may fit a recording that the largest does not.
        const int64_t taped = rows * (budget.gradientCheckpointing ? size_.checkpointPerToken : size_.tapePerToken);
        const int64_t recorded = recordedRows(budget) * size_.tapePerToken;
        const int64_t kept = recordedRows(budget) == stepRows() ? recorded : std::max(recorded, taped);
        // One layer's tape and as much again in gradients; and the last layer's rows, several times over.
        const int64_t widest = std::max(promptRows, pieceRows);
        const int64_t working = widest * (2 * layerPerToken_ + 5 * work_.model.width * kFloatBytes) +
                                std::max(scratch(widest), flashSums(widest));
        const int64_t copies =
            (device_.is_cpu() ? 1 : 3) + (work_.model.logitCap > 0 ? 1 : 0) + (work_.withEntropy ? 3 : 0);
        const int64_t logits = std::min(pieceRows * work_.model.vocabulary, logitsInAChunk(device_));
        MemoryPhase phase{"update",
                          {{"cache", rows * size_.cachePerToken / valueBytes_ * (valueBytes_ + kFloatBytes)},
                           {"activations", kept + working},
                           {"logits", logits * kFloatBytes * copies}}};
        if (sharding_.splitsGradients()) phase.parts.push_back({"gathered", inTransit()});
        return phase;
    }

    const Workload& work_;
    Footprint size_;
    at::Device device_;
    Sharding sharding_;
    int64_t stepPrompts_;  ///< Of the worker that has the most.
    int64_t prompt_;
    int64_t valueBytes_;
    int64_t layerPerToken_;
};

}  // namespace

int64_t MemoryPhase::bytes() const {
    int64_t sum = 0;
    for (const MemoryPart& part : parts) sum += part.bytes;
    return sum;
}

const MemoryPhase& MemoryPlan::highest() const {
    return *std::max_element(phases.begin(), phases.end(), [](auto& a, auto& b) { return a.bytes() < b.bytes(); });
}

MemoryPlan planMemory(const Workload& workload, int64_t capacity) {
    const Estimator estimator(workload);
    const auto fits = [&](const Budget& budget) { return estimator.plan(budget).peak() <= capacity; };
    const int64_t sequence = workload.longestPrompt + workload.rollout.maxTokens;
    const int64_t group = workload.longestPrompt + int64_t{workload.rollout.groupSize} * workload.rollout.maxTokens;
    const Budget preferred = Budget::preferred(estimator.size(), workload.placement.device);
    const auto halveToFit = [&](Budget& budget, int64_t Budget::*tokens, int64_t least) {
        while (!fits(budget) && budget.*tokens > least) budget.*tokens = std::max(budget.*tokens / 2, least);
    };

    // The update is settled first, with the sampler out of its way. Smaller micro-batches cost less time than
    // checkpointing does, down to one sequence in each.
    Budget budget{.cacheTokens = workload.cacheTokens.value_or(sequence)};
    for (const bool checkpointing : {false, true}) {
        budget.microBatchTokens = workload.microBatchTokens.value_or(preferred.microBatchTokens);
        budget.gradientCheckpointing = workload.gradientCheckpointing.value_or(checkpointing);
        if (!workload.microBatchTokens) halveToFit(budget, &Budget::microBatchTokens, sequence);
        if (fits(budget)) break;
    }
    if (!workload.cacheTokens) {
        budget.cacheTokens = std::max(preferred.cacheTokens, group);
        halveToFit(budget, &Budget::cacheTokens, sequence);
    }
    return estimator.plan(budget);
}

}  // namespace cohort
