#include "train/trainer.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/generators.h"
#include "model/model_files.h"
#include "train/budget.h"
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
        const double seconds = std::chrono::duration<double>(now - last_).count();
        metrics_[phase] = seconds;
        metrics_["step_time"] += seconds;
        last_ = now;
    }

private:
    Metrics& metrics_;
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
      sampler_(policy_, settings_.rollout, std::move(settings_.vocabulary), autoCacheTokens(policy_),
               settings_.microBatchTokens),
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
        recording = RolloutRecording{Recording(rowsToRecord(groups))};
        sampler_.sample(groups, RandomKey(settings_.seed, Purpose::Sampling).with(next.step), stop, &*recording);
        laps.end("sample_time");

        metrics.merge(score(groups, progress_));
        assignAdvantages(groups, settings_.rewardWeights, settings_.objective);
        laps.end("reward_time");

        next.rolloutStep = next.step;
        next.promptsDrawn += std::ssize(groups);
        next.tokensSeen += countTokens(groups);
    }

    optimizer_.clearGradients();
    const TeacherSettings teacher{settings_.rollout.temperature, settings_.microBatchTokens,
                                  settings_.gradientCheckpointing,
                                  recording && recording->activations.whole() ? &*recording : nullptr};
    GradientReport gradient = accumulateGradient(policy_, reference_, groups,
                                                 {settings_.objective, teacher, settings_.rollout.maxTokens}, stop);
    const double rate = settings_.optimizer.learningRate.value_or(autoLearningRate(policy_.lora().rank > 0)) *
                        scheduleFactor(settings_.optimizer, progress_.step, settings_.scheduleSteps);
    const double norm = optimizer_.step(rate);
    report.trace = traceStep(groups, policy_.trainableWeights(), std::move(gradient.microBatches));
    laps.end("update_time");

    metrics.merge(gradient.metrics);
    metrics.merge(rolloutMetrics(groups, settings_.rewardNames));
    metrics.insert({{"grad_norm", norm},
                    {"learning_rate", rate},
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

int64_t Trainer::rowsToRecord(const std::vector<Group>& groups) const {
    // A GPU spends its sampling time starting kernels, so copying there would cost more than the forward pass it saves.
    if (!policy_.placement().device.is_cpu() || settings_.gradientCheckpointing.value_or(false)) return 0;
    const int64_t sampled = int64_t{settings_.rollout.groupSize} * (settings_.rollout.maxTokens - 1);
    int64_t rows = 0;
    for (const Group& group : groups) rows += std::ssize(group.promptTokens) + sampled;
    return std::min(rows, 2 * settings_.microBatchTokens);
}

Evaluation Trainer::evaluate(const Prompts& prompts, const Scorer& score, const std::stop_token& stop) const {
    Metrics metrics;
    const auto start = std::chrono::steady_clock::now();
    std::vector<Group> groups;
    for (int64_t index = 0; index < prompts.count; ++index) groups.push_back(prompts.group(index));
    sampler_.greedy(groups, stop);
    metrics.merge(score(groups, progress_));
    assignAdvantages(groups, settings_.rewardWeights, settings_.objective);
    metrics.merge(rolloutMetrics(groups, settings_.rewardNames));
    metrics["time"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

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
