#include "runner/experiment.h"

#include <torch/version.h>

#include "base/generators.h"
#include "cohort_version.h"
#include "hub/file_hash.h"
#include "kernels/cpu/dispatch.h"
#include "system/memory.h"

namespace cohort {
namespace {

Vocabulary vocabularyOf(const Tokenizer& tokenizer) {
    Vocabulary vocabulary{.endTokens = tokenizer.endTokens()};
    for (TokenId id = 0; id < tokenizer.size(); ++id) vocabulary.tokenBytes.push_back(tokenizer.tokenBytes(id));
    return vocabulary;
}

}  // namespace

Experiment::Experiment(Project project, int64_t scheduleSteps, const JobContext& context)
    : prepared_(std::move(project), context), scheduleSteps_(scheduleSteps), context_(context) {
    prepared_.memory->enforce(context);
    loadTrainer();
}

void Experiment::loadTrainer() {
    const Project& project = prepared_.project;
    const Placement& placement = prepared_.site.placement;
    enterSite(prepared_.site, project, context_);
    gpuMonitor_.emplace(prepared_.site.device.gpu);
    seedGenerators(project.seed, placement.device);
    ModelSource source = prepared_.assets.source(prepared_.config);
    source.lora = project.lora;
    source.adapter = prepared_.adapter.weights();
    Transformer policy(source, placement, Training::On);
    std::optional<Transformer> reference;
    if (project.objective.beta != 0) reference = referenceModel(policy, source);
    releaseFreedMemory();

    trainer_ = std::make_unique<Trainer>(std::move(policy), std::move(reference),
                                         TrainerSettings{.seed = static_cast<uint64_t>(project.seed),
                                                         .shuffle = project.data.shuffle,
                                                         .rollout = project.rollout,
                                                         .vocabulary = vocabularyOf(prepared_.tokenizer),
                                                         .rewardNames = rewards().names(),
                                                         .rewardWeights = rewards().weights(),
                                                         .objective = project.objective,
                                                         .optimizer = project.optimizer,
                                                         .scheduleSteps = scheduleSteps_,
                                                         .budget = prepared_.memory->plan.budget});
}

Manifest Experiment::manifest() const {
    Manifest manifest{prepared_.project.model.name, prepared_.assets.commit(), prepared_.assets.hashes(),
                      scheduleSteps_};
    manifest.hashes.merge(prepared_.adapter.hashes(context_.stop));
    manifest.hashes["data.train"] = sha256Of(prepared_.train.data.bytes());
    if (project().data.eval) manifest.hashes["data.eval"] = sha256Of(prepared_.eval->data.bytes());
    manifest.starts.push_back({stepsDone(), environment()});
    return manifest;
}

Environment Experiment::environment() const {
    const bool onCpu = trainer_->policy().placement().device.is_cpu();
    return {{"cohort", kVersion},
            {"numerics", std::to_string(kNumerics)},
            {"libtorch", TORCH_VERSION},
            {"compiler", __VERSION__},
            {"device", concat(prepared_.project.run.device, " (", prepared_.site.device.name, ")")},
            {"threads", std::to_string(prepared_.project.run.threads.value())},
            {"kernels", onCpu ? cpu::routines().name : "reference"}};
}

StepReport Experiment::step(const std::optional<Halvings>& cut) {
    if (cut) trainer_->setHalvings(*cut);
    const Halvings before = trainer_->halvings();
    StepReport report;
    Metrics gpu = gpuMonitor_->during(
        [&] { report = trainer_->step(promptsOf(prepared_.train), scorerOf(prepared_.train), context_.stop); });
    report.metrics.merge(gpu);
    if (report.trace.halvings != before) {
        context_.warn(concat("step ", report.step,
                             " ran out of memory, and was done again in smaller pieces with the same "
                             "samples; later steps keep to those pieces"));
    }
    report.metrics["peak_memory_bytes"] = static_cast<double>(peakMemoryBytes());
    return report;
}

Evaluation Experiment::evaluate() {
    return trainer_->evaluate(promptsOf(prepared_.eval.value()), scorerOf(*prepared_.eval), context_.stop);
}

void Experiment::save(const std::filesystem::path& checkpoint) const {
    trainer_->save(checkpoint, prepared_.project.model.name);
    if (prepared_.project.lora.rank == 0) prepared_.tokenizer.save(checkpoint);
}

Prompts Experiment::promptsOf(const Split& split) const {
    return {std::ssize(split.usable), [this, &split](int64_t index) {
                const Row row = split.data.row(split.usable[index]);
                Prompt prompt = prepared_.prompter.build(row.prompt, row.where);
                return Group{row.index, std::move(prompt.tokens), std::move(prompt.text)};
            }};
}

Scorer Experiment::scorerOf(const Split& split) {
    return [this, &split](std::vector<Group>& groups, const Progress& progress) {
        std::vector<Row> rows;
        rows.reserve(groups.size());  // Completions point into it.
        std::vector<Completion> completions;
        for (Group& group : groups) {
            rows.push_back(split.data.row(group.row));
            for (Sample& sample : group.samples) {
                sample.text = prepared_.tokenizer.decode(sample.tokens, /*skipSpecialTokens=*/true);
                completions.push_back({&rows.back(), sample.text, sample.tokens, group.prompt});
            }
        }
        // Rewards see the schedule's length, so that extending a run does not change its earlier steps.
        const RewardContext where{
            .step = progress.step,
            .maxSteps = scheduleSteps_,
            .evaluation = split.use == Dataset::Use::Eval,
            .epoch = static_cast<double>(progress.promptsDrawn) / static_cast<double>(prepared_.train.usable.size())};
        auto scores = prepared_.rewards.score(completions, where, context_.stop);
        auto next = scores.begin();
        for (Group& group : groups) {
            for (Sample& sample : group.samples) sample.scores = std::move(*next++);
        }
        return prepared_.rewards.takeMetrics();
    };
}

}  // namespace cohort
