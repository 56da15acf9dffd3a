#include "core/train/step_samples.h"

#include <numeric>

#include "core/objective/advantages.h"

namespace cohort {
namespace {

SampleInfo factsOf(const Sample& sample) {
    std::vector<float> entropy;
    sample.appendSampled(sample.entropy, entropy);
    return {.advantage = sample.advantage,
            .length = sample.sampledCount(),
            .entropy = std::move(entropy),
            .truncated = sample.finish == FinishReason::Length,
            .logprob = std::accumulate(sample.logprobs.begin(), sample.logprobs.end(), 0.0),
            .answer = sample.answer(),
            .right = sample.right()};
}

}  // namespace

StepSamples StepSamples::of(std::span<Group> groups, int64_t maxTokens, int64_t vocabulary,
                            const ObjectiveSettings& settings) {
    const std::vector<PromptGroup> promptGroups = selectScoredSamples(groups);
    std::vector<std::vector<SampleInfo>> facts;
    for (const PromptGroup& promptGroup : promptGroups) {
        auto& group = facts.emplace_back();
        for (const Sample* sample : promptGroup.samples) group.push_back(factsOf(*sample));
    }
    const auto weights = StepWeights::of(facts, maxTokens, vocabulary, settings);
    StepSamples step{weights.size};
    for (size_t g = 0; g < promptGroups.size(); ++g) {
        for (size_t s = 0; s < facts[g].size(); ++s) {
            const StepWeights::Row& row = weights.rows[g][s];
            if (!row.masked) step.rows[promptGroups[g].samples[s]] = {facts[g][s].advantage, row.weight};
        }
    }
    return step;
}

void assignRewards(std::span<Group> groups, const std::vector<double>& rewardWeights) {
    for (Group& group : groups) {
        for (Sample& sample : group.samples) sample.reward = weightedReward(sample.scores, rewardWeights);
    }
}

void assignAdvantages(std::vector<Group>& groups, const std::vector<double>& rewardWeights,
                      const ObjectiveSettings& settings) {
    assignRewards(groups, rewardWeights);
    const std::vector<PromptGroup> promptGroups = selectScoredSamples(groups);
    std::vector<GroupScores> scores;
    for (const PromptGroup& promptGroup : promptGroups) {
        GroupScores& group = scores.emplace_back();
        for (const Sample* sample : promptGroup.samples) group.push_back(sample->scores);
    }
    const auto values = advantages(scores, rewardWeights, settings);
    for (size_t g = 0; g < promptGroups.size(); ++g) {
        for (size_t s = 0; s < values[g].size(); ++s) promptGroups[g].samples[s]->advantage = values[g][s];
    }
}

bool hasSignal(const Group& group) {
    GroupRewards rewards;
    for (const Sample& sample : group.samples) rewards.push_back(sample.reward);
    return MeanStd::of(rewards).deviation != 0;
}

}  // namespace cohort
