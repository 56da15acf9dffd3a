#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "inputs/reward/reward_set.h"
#include "records/run/records.h"

namespace cohort {

/// Supplies the scores and episodes in one step's rollout file to a replay of that step, in sampling order.
class RecordedScores {
public:
    /// `codeChanged` means that the run's reward code was updated after this step was scored.
    RecordedScores(std::filesystem::path file, bool codeChanged) : file_(std::move(file)), codeChanged_(codeChanged) {}

    /// Scores `groups`, whose samples are `completions`, using the next groups in the file. If those do not match, the
    /// rewards are recomputed; if any reward calls a server, an Error of kind Differs is thrown instead.
    std::vector<std::vector<Score>> replay(RewardSet& rewards, std::span<const Group> groups,
                                           std::span<const Completion> completions, const RewardContext& context,
                                           const std::stop_token& stop);

    /// The file's groups, for replaying the environment's side. Throws an Error of kind Differs if it cannot be read.
    std::span<const Group> episodes();

private:
    std::vector<std::vector<Score>> take(std::span<const Group> groups, const std::vector<std::string>& rewardNames);

    std::filesystem::path file_;
    bool codeChanged_;
    std::optional<RecordedGroups> record_;  ///< Read on first use, because a step that does not sample has no file.
    size_t next_ = 0;
};

}  // namespace cohort
