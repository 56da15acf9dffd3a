// The self-test and the benchmark's workloads, with nothing but the core:
//     core_bench --self-test [DEVICE]
//     core_bench [DEVICE [DTYPE [STEPS [WORKLOAD]]]]
// A workload trains random weights of SmolLM2-135M's shape. Two runs of it must print the same hashes.
#include <charconv>
#include <iostream>

#include "base/error.h"
#include "base/named.h"
#include "model/lora.h"
#include "system/kernel_vetting.h"
#include "system/memory.h"
#include "system/precision.h"
#include "system/workarounds.h"
#include "train/trainer.h"

namespace cohort {
namespace {

/// As in workloads.py.
struct BenchWorkload {
    std::string_view name;
    int prompts;
    int promptTokens;
    int newTokens;
    int loraRank = 16;
    double beta = 0;
};

constexpr auto kBenchWorkloads = std::to_array<BenchWorkload>(
    {{"short", 2, 90, 64}, {"long-prompt", 1, 512, 32}, {"long-answer", 1, 64, 384}, {"full", 2, 90, 64, 0, 0.04}});

ModelConfig benchConfig() {
    Json shape = tinyConfig().source;
    shape.update({{"dtype", "bfloat16"},
                  {"vocab_size", 49152},
                  {"hidden_size", 576},
                  {"intermediate_size", 1536},
                  {"num_hidden_layers", 30},
                  {"num_attention_heads", 9},
                  {"num_key_value_heads", 3},
                  {"max_position_embeddings", 8192}});
    return ModelConfig::parse(shape, "shape");
}

Metrics placeInGroup(std::vector<Group>& groups, const Progress& /*soFar*/) {
    for (Group& group : groups) {
        double place = 0;
        for (Sample& sample : group.samples) sample.scores = {{++place}};
    }
    return {};
}

void benchmark(const DeviceChoice& device, const std::string& dtype, int steps, const BenchWorkload& work) {
    prepareDevice(device.device, autoThreads());
    vetKernels(device);
    const ModelSource source{benchConfig(), randomWeights(0), {.rank = work.loraRank}, freshAdapter(0)};
    const Transformer policy(source, {device.device, chooseDtype(dtype, device, source.config)}, Training::On);
    Trainer trainer(
        policy, work.beta > 0 ? std::optional(referenceModel(policy, source)) : std::nullopt,
        {.rollout = {.promptsPerStep = work.prompts, .maxTokens = work.newTokens, .minTokens = work.newTokens},
         .vocabulary = {std::vector<std::string>(source.config.vocabulary)},
         .rewardNames = {"place"},
         .rewardWeights = {1},
         .objective = {.beta = work.beta},
         .scheduleSteps = steps,
         .budget = Budget::preferred(policy.footprint(), device.device)});

    const Prompts prompts{100, [&](int64_t row) {
                              Group group{row, Tokens(work.promptTokens)};
                              std::iota(group.promptTokens.begin(), group.promptTokens.end(), row);
                              return group;
                          }};
    std::cout << work.name << " on " << device.name << ", " << dtypeName(policy.placement().weights)
              << ", kernels: " << kernelsOn(device.device) << '\n';
    while (trainer.stepsDone() < steps) {
        const StepReport report = trainer.step(prompts, placeInGroup);
        std::cout << "step " << report.step << ": " << report.metrics.at("sample_time") << " s sampling, "
                  << report.metrics.at("update_time") << " s update, " << formatBytes(peakMemoryBytes())
                  << " of RAM, weights " << report.trace.weights << std::endl;
    }
}

int stepsIn(const std::string& word) {
    int steps = 0;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data(), end, steps).ptr == end && steps > 0) return steps;
    throw badInput("STEPS", inQuotes(word) + " is not a count");
}

/// Returns the exit status.
int runCoreBench(const std::vector<std::string>& words) {
    const auto word = [&](size_t index, const char* fallback) {
        return index < words.size() ? words[index] : fallback;
    };
    const bool testing = word(0, "") == "--self-test";
    if (words.size() > (testing ? 2 : 4))
        throw badInput("usage", "core_bench --self-test [DEVICE], or core_bench [DEVICE [DTYPE [STEPS [WORKLOAD]]]]");
    applyWorkarounds(Moment::Start);
    if (testing) {
        const SelfTest test = testKernelsInFull(chooseDevice(word(1, "auto")));
        std::cout << test.text() << '\n';
        return test.passed() ? 0 : 1;
    }
    benchmark(chooseDevice(word(0, "auto")), word(1, "auto"), stepsIn(word(2, "3")),
              findNamed(kBenchWorkloads, word(3, "short"), "WORKLOAD"));
    return 0;
}

}  // namespace
}  // namespace cohort

int main(int argc, char** argv) {
    try {
        return cohort::runCoreBench({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}
