#include "train/update.h"

#include <map>

#include "objective/advantages.h"
#include "objective/loss.h"

namespace cohort {
namespace {

template <typename Wants>
std::vector<Lesson> lessonsWhere(std::vector<Group>& groups, const Wants& wanted) {
    std::vector<Lesson> lessons;
    for (Group& group : groups) {
        Lesson lesson{&group.promptTokens};
        for (Sample& sample : group.samples) {
            if (wanted(sample)) lesson.samples.push_back(&sample);
        }
        if (!lesson.samples.empty()) lessons.push_back(std::move(lesson));
    }
    return lessons;
}

using RowOf = std::map<const Sample*, StepWeights::Row>;

std::pair<StepSize, RowOf> weighStep(const std::vector<Group>& groups, const UpdateSettings& settings) {
    std::vector<std::vector<SampleFacts>> facts;
    for (const Group& group : groups) {
        auto& row = facts.emplace_back();
        for (const Sample& sample : group.samples) {
            row.push_back(
                {sample.advantage, std::ssize(sample.tokens), sample.entropy, sample.finish == FinishReason::Length});
        }
    }
    const auto step = StepWeights::of(facts, settings.maxTokens, settings.vocabulary, settings.objective);
    RowOf rows;
    for (size_t g = 0; g < groups.size(); ++g) {
        for (size_t s = 0; s < facts[g].size(); ++s) rows[&groups[g].samples[s]] = step.rows[g][s];
    }
    return {step.size, rows};
}

LossInput lossInput(std::span<Sample* const> samples, const TokenValues& values, const RowOf& rows) {
    LossInput input{.logprobs = values.logprobs, .entropy = values.entropy};
    const auto extend = [](std::vector<float>& all, const std::vector<float>& more) {
        all.insert(all.end(), more.begin(), more.end());
    };
    for (const Sample* sample : samples) {
        extend(input.oldLogprobs, sample->oldLogprobs);
        extend(input.referenceLogprobs, sample->referenceLogprobs);
        extend(input.sampledEntropy, sample->entropy);
        input.lengths.push_back(std::ssize(sample->tokens));
        input.advantages.push_back(sample->advantage);
        input.weights.push_back(rows.at(sample).weight);
    }
    return input;
}

std::vector<float> timesScale(std::vector<float> slopes, double scale) {
    for (float& slope : slopes) slope *= static_cast<float>(scale);
    return slopes;
}

}  // namespace

void assignAdvantages(std::vector<Group>& groups, const std::vector<double>& rewardWeights,
                      const ObjectiveSettings& settings) {
    std::vector<GroupScores> scores;
    for (const Group& group : groups) {
        GroupScores& row = scores.emplace_back();
        for (const Sample& sample : group.samples) row.push_back(sample.scores);
    }
    const auto values = advantages(scores, rewardWeights, settings);
    for (size_t g = 0; g < groups.size(); ++g) {
        for (size_t s = 0; s < values[g].size(); ++s) {
            Sample& sample = groups[g].samples[s];
            sample.reward = weightedReward(sample.scores, rewardWeights);
            sample.advantage = values[g][s];
        }
    }
}

GradientReport accumulateGradient(const Transformer& policy, const std::optional<Transformer>& reference,
                                  std::vector<Group>& groups, const UpdateSettings& settings,
                                  const std::stop_token& stop) {
    const ObjectiveSettings& objective = settings.objective;
    StepSize size;
    RowOf rows;
    std::tie(size, rows) = weighStep(groups, settings);

    const bool withKl = objective.beta != 0;
    if (withKl) {
        const auto unread = lessonsWhere(
            groups, [&](const Sample& sample) { return !rows.at(&sample).masked && sample.referenceLogprobs.empty(); });
        Teacher(reference.value(), settings.teacher, stop).read(unread, &Sample::referenceLogprobs);
    }

    // The loss of no samples has every metric, at 0.
    GradientReport report{.metrics = computeLoss({}, size, objective).metrics, .allMasked = size.tokens == 0};
    const auto grade = [&](std::span<Sample* const> samples, const TokenValues& values) {
        // The old policy is the trainer's own first pass, so the first update's ratio is 1 on any device.
        fillWhereEmpty(samples, &Sample::oldLogprobs, values.logprobs);
        const Loss loss = computeLoss(lossInput(samples, values, rows), size, objective);
        if (withKl) fillWhereEmpty(samples, &Sample::kl, loss.kl);
        for (const auto& [name, share] : loss.metrics) report.metrics[name] += share;
        return TokenValues{timesScale(loss.dLogprobs, settings.lossScale),
                           timesScale(loss.dEntropy, settings.lossScale)};
    };
    // Without a KL term or a bonus, a sample with no advantage has exactly no loss and no gradient.
    const auto lessons = lessonsWhere(groups, [&](const Sample& sample) {
        return !rows.at(&sample).masked && (withKl || objective.rewardsEntropy() || sample.advantage != 0);
    });
    TeacherSettings teacher = settings.teacher;
    teacher.withEntropy = objective.rewardsEntropy();
    report.microBatches = Teacher(policy, teacher, stop).teach(lessons, grade);
    return report;
}

}  // namespace cohort
