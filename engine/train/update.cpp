#include "train/update.h"

#include <numeric>

#include "objective/advantages.h"
#include "objective/loss.h"

namespace cohort {
namespace {

template <typename Wanted>
std::vector<Lesson> lessonsWhere(std::vector<Group>& groups, const Wanted& wanted) {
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

LossInput lossInput(std::span<Sample* const> samples, const std::vector<float>& logprobs) {
    LossInput input{.logprobs = logprobs};
    const auto extend = [](std::vector<float>& all, const std::vector<float>& more) {
        all.insert(all.end(), more.begin(), more.end());
    };
    for (const Sample* sample : samples) {
        extend(input.oldLogprobs, sample->oldLogprobs);
        extend(input.referenceLogprobs, sample->referenceLogprobs);
        input.lengths.push_back(std::ssize(sample->tokens));
        input.advantages.push_back(sample->advantage);
    }
    return input;
}

}  // namespace

void assignAdvantages(std::vector<Group>& groups, const std::vector<double>& rewardWeights,
                      const ObjectiveSettings& settings) {
    std::vector<GroupRewards> rewards;
    for (Group& group : groups) {
        auto& row = rewards.emplace_back();
        for (Sample& sample : group.samples)
            row.push_back(sample.reward = weightedReward(sample.scores, rewardWeights));
    }
    const auto values = advantages(rewards, settings);
    for (size_t g = 0; g < groups.size(); ++g) {
        for (size_t s = 0; s < values[g].size(); ++s) groups[g].samples[s].advantage = values[g][s];
    }
}

GradientReport accumulateGradient(const Transformer& policy, const std::optional<Transformer>& reference,
                                  std::vector<Group>& groups, const UpdateSettings& settings,
                                  const std::stop_token& stop) {
    StepSize size{.maxTokens = settings.maxTokens};
    for (const Group& group : groups) {
        size.samples += std::ssize(group.samples);
        for (const Sample& sample : group.samples) size.tokens += std::ssize(sample.tokens);
    }

    const bool withKl = settings.objective.beta != 0;
    if (withKl) {
        const auto unread = lessonsWhere(groups, [](const Sample& sample) { return sample.referenceLogprobs.empty(); });
        Teacher(reference.value(), settings.teacher, stop).read(unread, &Sample::referenceLogprobs);
    }

    double total = 0;
    double kl = 0;
    int64_t clippedLow = 0;
    int64_t clippedHigh = 0;
    const auto grade = [&](std::span<Sample* const> samples, const std::vector<float>& logprobs) {
        // The old policy is the trainer's own first pass, so the first update's ratio is 1 on any device.
        fillWhereEmpty(samples, &Sample::oldLogprobs, logprobs);
        Loss loss = computeLoss(lossInput(samples, logprobs), size, settings.objective);
        if (withKl) fillWhereEmpty(samples, &Sample::kl, loss.kl);
        total += loss.value;
        kl = std::accumulate(loss.kl.begin(), loss.kl.end(), kl);
        clippedLow += loss.clippedLow;
        clippedHigh += loss.clippedHigh;
        for (float& slope : loss.gradient) slope *= static_cast<float>(settings.lossScale);
        return std::move(loss.gradient);
    };
    // Without a KL term, a sample with no advantage has exactly no loss and no gradient.
    const auto lessons = lessonsWhere(groups, [&](const Sample& sample) { return withKl || sample.advantage != 0; });
    GradientReport report{.microBatches = Teacher(policy, settings.teacher, stop).teach(lessons, grade)};

    const auto perToken = [&](auto sum) { return static_cast<double>(sum) / static_cast<double>(size.tokens); };
    report.metrics = {{"loss", total},
                      {"clip_ratio/low_mean", perToken(clippedLow)},
                      {"clip_ratio/high_mean", perToken(clippedHigh)},
                      {"clip_ratio/region_mean", perToken(clippedLow + clippedHigh)}};
    if (withKl) report.metrics["kl"] = perToken(kl);
    return report;
}

}  // namespace cohort
