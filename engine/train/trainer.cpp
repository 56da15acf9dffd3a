#include "train/trainer.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/generators.h"
#include "model/model_files.h"
#include "train/out_of_memory.h"
#include "train/rollout_metrics.h"
#include "train/schedule.h"
#include "train/trace.h"

namespace cohort {
namespace {

/// Times the phases of a step.
class Laps {
public:
    explicit Laps(Metrics& metrics) : metrics_(metrics) {}

    void end(const char* phase) {
        const auto now = std::chrono::steady_clock::now();
        metrics_[phase] = std::chrono::duration<double>(now - last_).count();
        total_ += metrics_[phase];
        last_ = now;
    }

    double total() const { return total_; }

private:
    Metrics& metrics_;
    double total_ = 0;
    std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// As TRL counts them: the prompt once for each sample.
int64_t countTokens(const std::vector<Group>& groups) {
    int64_t tokens = 0;
    for (const Group& group : groups) {
        for (const Sample& sample : group.samples) tokens += std::ssize(group.promptTokens) + std::ssize(sample.tokens);
    }
    return tokens;
}

}  // namespace

Trainer::Trainer(Transformer policy, std::optional<Transformer> reference, TrainerSettings settings)
    : policy_(std::move(policy)),
      reference_(std::move(reference)),
      settings_(std::move(settings)),
      sampler_(policy_, settings_.rollout, std::move(settings_.vocabulary)),
      optimizer_(policy_.trainableWeights(), settings_.optimizer) {}

StepReport Trainer::step(const Prompts& prompts, const Scorer& score, const std::stop_token& stop) {
    Progress next = progress_;
    StepReport report{.step = ++next.step};
    Metrics& metrics = report.metrics;
    Laps laps(metrics);
    std::vector<Group>& groups = next.rollout;

    const bool samples = groups.empty();
    std::optional<RolloutRecording> recording;
    if (samples) {
        groups = pickPrompts(prompts, next.promptsDrawn);
        recording = sample(next, stop);
        laps.end("sample_time");

        metrics.merge(score(groups, progress_));
        assignAdvantages(groups, settings_.rewardWeights, settings_.objective);
        laps.end("reward_time");

        next.rolloutStep = next.step;
        next.promptsDrawn += std::ssize(groups);
        next.tokensSeen += countTokens(groups);
    }

    GradientReport gradient = update(next, std::move(recording), stop);
    report.trace = traceStep(groups, policy_.trainableWeights(), std::move(gradient.microBatches));
    report.trace.halvings = next.halvings;
    laps.end("update_time");

    metrics.merge(gradient.metrics);
    metrics.merge(rolloutMetrics(groups, settings_.rewardNames));
    metrics.insert({{"step_time", laps.total()},
                    {"rollout_step", static_cast<double>(next.rolloutStep)},
                    {"num_tokens", static_cast<double>(next.tokensSeen)},
                    {"epoch", static_cast<double>(next.promptsDrawn) / static_cast<double>(prompts.count)}});
    if (samples) report.sampled = std::make_shared<const std::vector<Group>>(groups);
    if (next.step - next.rolloutStep + 1 >= settings_.objective.numIterations) groups.clear();
    progress_ = std::move(next);
    return report;
}

std::vector<Group> Trainer::pickPrompts(const Prompts& prompts, int64_t drawn) {
    std::vector<Group> groups;
    for (int64_t place = drawn; place < drawn + settings_.rollout.promptsPerStep; ++place) {
        int64_t index = place % prompts.count;
        if (settings_.shuffle) {
            if (const int64_t epoch = place / prompts.count; epoch != orderEpoch_) {
                order_ = RandomKey(settings_.seed, Purpose::Shuffle).with(epoch).permutation(prompts.count);
                orderEpoch_ = epoch;
            }
            index = order_.at(index);
        }
        groups.push_back(prompts.group(index));
    }
    return groups;
}

int64_t Trainer::rowsToRecord(const Progress& next) const {
    if (next.halvings != Halvings()) return 0;
    const int64_t sampled = int64_t{settings_.rollout.groupSize} * (settings_.rollout.maxTokens - 1);
    int64_t rows = 0;
    for (const Group& group : next.rollout) rows += std::ssize(group.promptTokens) + sampled;
    return std::min(rows, settings_.budget.recordedTokens(policy_.placement().device));
}

std::optional<RolloutRecording> Trainer::sample(Progress& next, const std::stop_token& stop) const {
    const RandomKey key = RandomKey(settings_.seed, Purpose::Sampling).with(next.step);
    return halveUntilItFits("sampling", settings_.budget.cacheTokens, next.halvings.sampling, [&] {
        RolloutRecording recording{Recording(rowsToRecord(next))};
        sampler_.sample(next.rollout, key, samplingRoom().halved(next.halvings.sampling), stop, &recording);
        return recording.activations.whole() ? std::optional(std::move(recording)) : std::nullopt;
    });
}

GradientReport Trainer::update(Progress& next, std::optional<RolloutRecording> recording, const std::stop_token& stop) {
    const bool scaled = policy_.placement().weights == at::kHalf;
    const Budget& budget = settings_.budget;
    const double rate = settings_.optimizer.learningRate.value_or(autoLearningRate(policy_.lora().rank > 0)) *
                        scheduleFactor(settings_.optimizer, progress_.step, settings_.scheduleSteps);
    // A pass leaves log-probabilities in the samples. Those of a failed one must not reach the next.
    std::optional<std::vector<Group>> untouched;
    const auto attempt = [&] {
        if (untouched) {
            next.rollout = *untouched;
            recording.reset();
        } else {
            untouched = next.rollout;
        }
        const int halvings = next.halvings.update;
        TeacherSettings teacher{settings_.rollout.temperature, budget.microBatchTokens >> halvings,
                                budget.gradientCheckpointing, recording ? &*recording : nullptr};
        if (halvings > 0 && !budget.gradientCheckpointing) teacher.gradientCheckpointing.reset();
        optimizer_.clearGradients();
        return accumulateGradient(policy_, reference_, next.rollout,
                                  {settings_.objective, teacher, settings_.rollout.maxTokens,
                                   scaled ? next.lossScale.value : 1, sampler_.vocabularySize()},
                                  stop);
    };

    for (;;) {
        GradientReport report = halveUntilItFits("the update", budget.microBatchTokens, next.halvings.update, attempt);
        // With no token to learn from, not even momentum may move the weights.
        const double norm = report.allMasked ? 0 : optimizer_.step(rate, scaled ? next.lossScale.value : 1);
        report.metrics.insert({{"grad_norm", norm}, {"learning_rate", rate}});
        if (!scaled) return report;
        // Samples are dear, so an overflow is tried again at a lower scale and not skipped.
        if (!std::isfinite(norm) && std::isfinite(report.metrics.at("loss")) && next.lossScale.shrink()) continue;
        report.metrics["loss_scale"] = next.lossScale.value;
        if (std::isfinite(norm)) next.lossScale.noteCleanStep();
        return report;
    }
}

Evaluation Trainer::evaluate(const Prompts& prompts, const Scorer& score, const std::stop_token& stop) const {
    Metrics metrics;
    Laps laps(metrics);
    std::vector<Group> groups;
    for (int64_t index = 0; index < prompts.count; ++index) groups.push_back(prompts.group(index));
    int halvings = progress_.halvings.sampling;
    halveUntilItFits("evaluation", settings_.budget.cacheTokens, halvings,
                     [&] { sampler_.greedy(groups, samplingRoom().halved(halvings), stop); });
    metrics.merge(score(groups, progress_));
    assignAdvantages(groups, settings_.rewardWeights, settings_.objective);
    metrics.merge(rolloutMetrics(groups, settings_.rewardNames));
    laps.end("time");

    Evaluation evaluation{.groups = std::make_shared<const std::vector<Group>>(std::move(groups))};
    for (const auto& [name, value] : metrics) evaluation.metrics["eval_" + name] = value;
    return evaluation;
}

void Trainer::save(const std::filesystem::path& folder, const std::string& baseModel) const {
    saveTrainedWeights(policy_, baseModel, folder);
    optimizer_.save(folder / "optimizer.safetensors");
    GeneratorStates::capture(policy_.placement().device).save(folder / "rng_state.safetensors");
    writeFileAtomically(folder / "state.json", dumpJson(progress_.toJson()) + '\n');
}

void Trainer::load(const std::filesystem::path& folder) {
    const WeightSource stored = trainedWeights(folder, policy_.config(), policy_.lora());
    for (const Weight& weight : policy_.trainableWeights()) {
        weight.assign(stored(weight.name, weight.asStored(weight.value).sizes()));
    }
    optimizer_.load(folder / "optimizer.safetensors");
    GeneratorStates::load(folder / "rng_state.safetensors").restore(policy_.placement().device);
    progress_ = Progress::fromJson(readJsonFile(folder / "state.json"), (folder / "state.json").string());
}

Transformer referenceModel(const Transformer& policy, const ModelSource& source) {
    return source.lora.rank > 0 ? policy.withFrozenAdapters() : Transformer(source, policy.placement(), Training::Off);
}

}  // namespace cohort
