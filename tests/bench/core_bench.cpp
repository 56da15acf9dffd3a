// Times the `short` workload on random weights of SmolLM2-135M's shape, with nothing but the core:
//     core_bench [DEVICE [DTYPE [STEPS]]]
// Two runs of it must print the same hashes.
#include <iostream>

#include "base/error.h"
#include "model/lora.h"
#include "system/device.h"
#include "system/memory.h"
#include "system/precision.h"
#include "system/workarounds.h"
#include "train/trainer.h"

namespace cohort {
namespace {

void benchmark(const std::string& deviceSetting, const std::string& dtype, int steps) {
    applyWorkarounds(Moment::Start);
    const DeviceChoice device = chooseDevice(deviceSetting);
    prepareDevice(device.device, autoThreads());
    Json shape = tinyConfig().source;
    shape.update({{"dtype", "bfloat16"},
                  {"vocab_size", 49152},
                  {"hidden_size", 576},
                  {"intermediate_size", 1536},
                  {"num_hidden_layers", 30},
                  {"num_attention_heads", 9},
                  {"num_key_value_heads", 3}});
    const ModelConfig config = ModelConfig::parse(shape, "shape");
    const Transformer policy({config, randomWeights(0), {}, freshAdapter(0)},
                             {device.device, chooseDtype(dtype, device, config)}, Training::On);
    Trainer trainer(policy, {},
                    {.rollout = {.minTokens = 64},
                     .vocabulary = {std::vector<std::string>(config.vocabulary)},
                     .rewardNames = {"place"},
                     .rewardWeights = {1},
                     .scheduleSteps = steps,
                     .budget = Budget::preferred(policy.footprint(), device.device)});

    const Prompts prompts{100, [](int64_t row) {
                              Group group{row, Tokens(90)};
                              std::iota(group.promptTokens.begin(), group.promptTokens.end(), row);
                              return group;
                          }};
    const Scorer score = [](std::vector<Group>& groups, const Progress& /*soFar*/) {
        for (Group& group : groups) {
            double place = 0;
            for (Sample& sample : group.samples) sample.scores = {{++place}};
        }
        return Metrics();
    };
    std::cout << device.name << ", " << dtypeName(policy.placement().weights) << '\n';
    while (trainer.stepsDone() < steps) {
        const StepReport report = trainer.step(prompts, score);
        std::cout << "step " << report.step << ": " << report.metrics.at("sample_time") << " s sampling, "
                  << report.metrics.at("update_time") << " s update, " << formatBytes(peakMemoryBytes())
                  << " of RAM, weights " << report.trace.weights << std::endl;
    }
}

}  // namespace
}  // namespace cohort

int main(int argc, char** argv) {
    try {
        cohort::benchmark(argc > 1 ? argv[1] : "auto", argc > 2 ? argv[2] : "auto", argc > 3 ? std::stoi(argv[3]) : 3);
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}
