#include "workflow/setup/device/worker_layout.h"

#include <unistd.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/system/probe/processor.h"
#include "records/project/accelerate.h"
#include "records/project/settings/conditions.h"

namespace cohort {
namespace {

void takeFromAccelerate(const AccelerateConfig& config, RunSettings& run, const JobContext& context) {
    std::vector<std::string> taken;
    const auto take = [&](const char* key, auto& setting, auto value) {
        if (setting == value) return;
        const std::string text = concat(key, ' ', std::boolalpha, value);
        if (setting)
            return context.warn(
                concat(config.source, " asks for ", text, ", but the project's ", Json(*setting), " takes precedence"));
        setting = value;
        taken.push_back(text);
    };
    if (config.processes && !context.launched) take("run.workers", run.workers, *config.processes);
    take("run.zero_stage", run.zeroStage, config.zeroStage);
    if (config.offloadOptimizer) take("run.offload_optimizer", run.offloadOptimizer, true);
    if (config.offloadWeights && run.zeroStage == 3) take("run.offload_weights", run.offloadWeights, true);
    if (config.save16Bit) take("run.export_16bit", run.export16Bit, *config.save16Bit);
    if (taken.empty()) return;
    context.info(concat("From ", config.source, ": ", join(taken)));
    for (const std::string& difference : config.differences) context.info(concat(config.source, ": ", difference));
}

}  // namespace

void resolveWorkerSettings(Project& project, const JobContext& context) {
    RunSettings& run = project.run;
    if (const auto config = run.workersAreResolved() ? std::nullopt : AccelerateConfig::fromEnvironment())
        takeFromAccelerate(*config, run, context);
    if (context.launched) {
        const RankInfo& rankInfo = context.launched->rankInfo;
        if (run.workers && run.workers != rankInfo.worldSize)
            context.info(concat("There are ", rankInfo.worldSize, " workers according to ", rankInfo.launcher,
                                ", which overrides run.workers ", *run.workers));
        run.workers = rankInfo.worldSize;
    }
    run.resolveWorkers();
    if (*run.offloadWeights && run.zeroStage != 3) {
        throw badInput("run.offload_weights", concat("needs run.zero_stage 3, not ", *run.zeroStage),
                       "set that, or set this to false");
    }
    if (run.threads) return;
    // A launcher has usually given each worker its own cores already, through OMP_NUM_THREADS or CPU binding.
    const auto cores = context.launched ? static_cast<int>(::sysconf(_SC_NPROCESSORS_CONF)) : autoThreads();
    run.threads = std::clamp(cores / localWorkerCount(run, context), 1, autoThreads());
}

void resetThreadsIfWorkersChanged(RunSettings& run, const RunSettings& saved, const std::vector<std::string>& overrides,
                                  const JobContext& context) {
    const int workers = context.launched ? context.launched->rankInfo.worldSize : run.workers.value_or(1);
    const auto setsThreads = [](const std::string& assignment) { return assignment.starts_with("run.threads="); };
    if (workers != saved.workers.value_or(1) && std::ranges::none_of(overrides, setsThreads)) run.threads.reset();
}

void useSingleWorker(RunSettings& run) {
    run.workers.reset();
    run.zeroStage.reset();
    run.offloadOptimizer = run.offloadWeights = std::nullopt;
    run.resolveWorkers();
}

int localWorkerCount(const RunSettings& run, const JobContext& context) {
    return context.launched ? context.launched->localWorldSize : run.workers.value();
}

Sharding shardingOf(const RunSettings& run, c10::Device device) {
    Sharding sharding{run.zeroStage.value(), !device.is_cpu() && run.offloadOptimizer.value(),
                      !device.is_cpu() && run.offloadWeights.value()};
    // A single worker shards nothing, but offloaded state is still processed one layer at a time.
    if (run.workers == 1 && !sharding.offloadWeights)
        sharding.stage = sharding.offloadOptimizer ? std::min(sharding.stage, 2) : 0;
    return sharding;
}

void warnAboutIdleSettings(const Project& project, c10::Device device, const JobContext& context) {
    const RunSettings& run = project.run;
    if (device.is_cpu() && (run.offloadOptimizer.value() || run.offloadWeights.value()))
        context.warn("the run is on the CPU, so everything is in CPU memory already and there is nothing to offload");
    for (const InactiveSetting& idle : inactiveSettings(project)) context.warn(idle.describe());
    if (const OptimizerSettings& grpo = project.optimizer;
        run.steps == 0 && (grpo.learningRate || grpo.schedule != "constant" || grpo.warmupSteps > 0))
        context.warn(
            "the optimizer's learning rate and schedule are GRPO's, but run.steps is 0; set them under warm_start");
    constexpr double kMaxSaneRate = 0.1;
    for (const auto& [key, rate] : {std::pair("optimizer", project.optimizer.learningRate),
                                    std::pair("warm_start", project.warmStart.learningRate)}) {
        if (rate.value_or(0) <= kMaxSaneRate) continue;
        context.warn(concat(key, ".learning_rate is ", formatNumber(*rate),
                            ", which will almost surely destroy the model; usual rates are from 1e-6 to 1e-3"));
    }
    const ObjectiveSettings& objective = project.objective;
    if (objective.stepsPerRollout() == 1 &&
        (objective.lossType == "sapo" || objective.lossType == "vespo" || objective.lossType == "cispo")) {
        context.warn(concat("objective.loss_type ", objective.lossType, " gives the updates of ",
                            objective.lossType == "sapo" ? "grpo" : "dapo", " unless ", when::kOffPolicy.text));
    }
    if (const int prompts = project.rollout.promptsPerStep; prompts < run.workers) {
        context.warn(concat("a step's ", prompts, " prompts leave ", *run.workers - prompts, " of the ", *run.workers,
                            " workers without any; raise rollout.prompts_per_step"));
    }
}

std::string describeWorkers(const RunSettings& run, c10::Device device) {
    const Sharding sharding = shardingOf(run, device);
    std::vector<std::string> words;
    if (run.workers > 1)
        words.push_back(
            concat(*run.workers, " workers", sharding.stage > 0 ? concat(" at ZeRO stage ", sharding.stage) : ""));
    if (sharding.offloadOptimizer) words.emplace_back("optimizer offloaded");
    if (sharding.offloadWeights) words.emplace_back("weights offloaded");
    return join(words);
}

}  // namespace cohort
