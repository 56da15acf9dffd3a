#include "runner/experiment.h"

#include <torch/version.h>

#include <QCryptographicHash>

#include <set>

#include "base/generators.h"
#include "cohort_version.h"
#include "kernels/cpu/dispatch.h"
#include "model/lora.h"
#include "runner/prompt_set.h"
#include "system/memory.h"
#include "train/budget.h"

namespace cohort {
namespace {

std::string sha256OfData(const Dataset& data) {
    const std::string_view bytes = data.bytes();
    return QCryptographicHash::hash(QByteArrayView(bytes.data(), std::ssize(bytes)), QCryptographicHash::Sha256)
        .toHex()
        .toStdString();
}

Vocabulary vocabularyOf(const Tokenizer& tokenizer) {
    Vocabulary vocabulary{.endTokens = tokenizer.endTokens()};
    for (TokenId id = 0; id < tokenizer.size(); ++id) vocabulary.tokenBytes.push_back(tokenizer.tokenBytes(id));
    return vocabulary;
}

}  // namespace

Experiment::Experiment(Project project, int64_t scheduleSteps, const JobContext& context)
    : project_(std::move(project)),
      scheduleSteps_(scheduleSteps),
      context_(context),
      train_(openSplit(project_, project_.data.train, Dataset::Use::Train)),
      eval_(project_.data.eval ? std::optional(openSplit(project_, *project_.data.eval, Dataset::Use::Eval))
                               : std::nullopt),
      rewards_(
          project_.rewards, project_.seed, [&context](std::string text) { context.info(std::move(text)); },
          context.stop),
      assets_(project_.model, context),
      config_(assets_.config()),
      tokenizer_(assets_.tokenizer()),
      prompter_(makePrompter(project_, tokenizer_)) {
    checkLoraTargets(project_.lora, config_);
    findUsableRows();
    loadTrainer();
}

Experiment::Split Experiment::openSplit(const Project& project, const DataSource& source, Dataset::Use use) {
    return {Dataset::open(source, project.data, use), use};
}

void Experiment::findUsableRows() {
    context_.activity("Checking the data");
    const auto limit = PromptLimit::of(project_, config_.contextLimit);
    const auto accept = [&](Split& split, const Row& row) {
        rewards_.check(row, project_.data);
        split.usable.push_back(row.index);
    };

    std::set<Tokens> heldOut;
    if (eval_) {
        forEachUsableRow(eval_->data, prompter_, limit, context_, [&](const Row& row, const Prompt& prompt) {
            accept(*eval_, row);
            heldOut.insert(prompt.tokens);
            return std::ssize(eval_->usable) != project_.data.maxEvalRows;
        });
    }
    size_t leaked = 0;
    forEachUsableRow(train_.data, prompter_, limit, context_, [&](const Row& row, const Prompt& prompt) {
        accept(train_, row);
        leaked += heldOut.erase(prompt.tokens);
        return true;
    });
    if (leaked > 0) {
        context_.warn(concat(leaked, " of the evaluation prompts also occur in ", train_.data.name(),
                             ", so eval_reward is not held out"));
    }
}

void Experiment::loadTrainer() {
    const auto [device, placement] = placeModel(project_, config_);
    deviceName_ = device.name;
    seedGenerators(project_.seed, placement.device);
    const ModelSource source{config_, assets_.weights(config_), project_.lora, freshAdapter(project_.seed)};
    Transformer policy(source, placement, Training::On);
    std::optional<Transformer> reference;
    if (project_.objective.beta != 0) reference = referenceModel(policy, source);

    if (!assets_.commit().empty()) project_.model.revision = assets_.commit();
    auto& rate = project_.optimizer.learningRate;
    rate = rate.value_or(autoLearningRate(project_.lora.rank > 0));
    auto& microBatchTokens = project_.run.microBatchTokens;
    microBatchTokens = microBatchTokens.value_or(autoMicroBatchTokens(policy));

    trainer_ =
        std::make_unique<Trainer>(std::move(policy), std::move(reference),
                                  TrainerSettings{.seed = static_cast<uint64_t>(project_.seed),
                                                  .shuffle = project_.data.shuffle,
                                                  .rollout = project_.rollout,
                                                  .vocabulary = vocabularyOf(tokenizer_),
                                                  .rewardNames = rewards_.names(),
                                                  .rewardWeights = rewards_.weights(),
                                                  .objective = project_.objective,
                                                  .optimizer = project_.optimizer,
                                                  .scheduleSteps = scheduleSteps_,
                                                  .microBatchTokens = *microBatchTokens,
                                                  .gradientCheckpointing = project_.model.gradientCheckpointing});
}

Manifest Experiment::manifest() const {
    Manifest manifest{project_.model.name, assets_.commit(), assets_.hashes(), scheduleSteps_};
    manifest.hashes["data.train"] = sha256OfData(train_.data);
    if (eval_) manifest.hashes["data.eval"] = sha256OfData(eval_->data);
    manifest.starts.push_back({stepsDone(), environment()});
    return manifest;
}

Environment Experiment::environment() const {
    const bool onCpu = trainer_->policy().placement().device.is_cpu();
    return {{"cohort", kVersion},
            {"numerics", std::to_string(kNumerics)},
            {"libtorch", TORCH_VERSION},
            {"compiler", __VERSION__},
            {"device", concat(project_.run.device, " (", deviceName_, ")")},
            {"threads", std::to_string(project_.run.threads.value())},
            {"kernels", onCpu ? cpu::routines().name : "reference"}};
}

std::string Experiment::describeDevice() const {
    const int threads = project_.run.threads.value();
    const bool onCpu = trainer_->policy().placement().device.is_cpu();
    return concat(onCpu ? concat("CPU, ", threads, threads == 1 ? " thread" : " threads") : deviceName_, ", ",
                  project_.model.dtype);
}

StepReport Experiment::step() {
    StepReport report = trainer_->step(promptsOf(train_), scorerOf(train_), context_.stop);
    report.metrics["peak_memory_bytes"] = static_cast<double>(peakMemoryBytes());
    return report;
}

Evaluation Experiment::evaluate() {
    return trainer_->evaluate(promptsOf(eval_.value()), scorerOf(*eval_), context_.stop);
}

void Experiment::save(const std::filesystem::path& checkpoint) const {
    trainer_->save(checkpoint, project_.model.name);
    if (project_.lora.rank == 0) tokenizer_.save(checkpoint);
}

Prompts Experiment::promptsOf(const Split& split) const {
    return {std::ssize(split.usable), [this, &split](int64_t index) {
                const Row row = split.data.row(split.usable[index]);
                Prompt prompt = prompter_.build(row.prompt, row.where);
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
                sample.text = tokenizer_.decode(sample.tokens, /*skipSpecialTokens=*/true);
                completions.push_back({&rows.back(), sample.text, sample.tokens});
            }
        }
        // Rewards see the schedule's length, so that extending a run does not change its earlier steps.
        const RewardContext where{
            .step = progress.step,
            .maxSteps = scheduleSteps_,
            .evaluation = split.use == Dataset::Use::Eval,
            .epoch = static_cast<double>(progress.promptsDrawn) / static_cast<double>(train_.usable.size())};
        auto scores = rewards_.score(completions, where, context_.stop);
        auto next = scores.begin();
        for (Group& group : groups) {
            for (Sample& sample : group.samples) sample.scores = std::move(*next++);
        }
        return rewards_.takeMetrics();
    };
}

}  // namespace cohort
