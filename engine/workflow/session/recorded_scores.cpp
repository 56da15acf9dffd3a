#include "workflow/session/recorded_scores.h"

#include <algorithm>

namespace cohort {

std::vector<std::vector<Score>> RecordedScores::replay(RewardSet& rewards, std::span<const Group> groups,
                                                       std::span<const Completion> completions,
                                                       const RewardContext& context, const std::stop_token& stop) {
    std::vector<std::vector<Score>> recorded;
    try {
        recorded = take(groups, rewards.names());
    } catch (const Error& error) {
        // The comparison after the step then reports whether the trace or the rollout file differs.
        if (!rewards.usesRewardServer()) return rewards.score(completions, context, stop);
        throw Error(Error::Kind::Differs, "", concat("the server's rewards are not in the record: ", error.what()), "");
    }
    return rewards.replay(completions, context, recorded, codeChanged_, stop);
}

std::span<const Group> RecordedScores::episodes() {
    try {
        if (!record_) record_ = readGroups(file_);
    } catch (const Error& error) {
        throw Error(Error::Kind::Differs, "", concat("the episodes are not in the record: ", error.what()), "");
    }
    return record_->groups;
}

std::vector<std::vector<Score>> RecordedScores::take(std::span<const Group> groups,
                                                     const std::vector<std::string>& rewardNames) {
    if (!record_) record_ = readGroups(file_);
    if (record_->rewardNames != rewardNames) throw badInput(file_.string(), "it holds different rewards");
    std::vector<std::vector<Score>> scores;
    for (const Group& group : groups) {
        if (next_ == record_->groups.size()) throw badInput(file_.string(), "it holds too few groups");
        const Group& recorded = record_->groups[next_++];
        const std::string where = concat(file_.string(), ':', next_);
        if (recorded.row != group.row) throw badInput(where, "it holds a different prompt");
        if (!std::equal(group.samples.begin(), group.samples.end(), recorded.samples.begin(), recorded.samples.end(),
                        [](const Sample& a, const Sample& b) { return a.tokens == b.tokens; })) {
            throw badInput(where, "it holds different tokens");
        }
        for (const Sample& sample : recorded.samples) scores.push_back(sample.scores);
    }
    return scores;
}

}  // namespace cohort
