#pragma once

#include "workflow/session/scoring.h"

namespace cohort {

/// The SHA-256 of each module, by its path.
Json codeHashes(const std::vector<RewardCode>& code);

/// The environment and the rewards of a worker other than rank 0.
class WorkerEpisodes {
public:
    /// `open` is rank 0's request. Throws if this machine's copy of the user's code differs from rank 0's.
    WorkerEpisodes(Project project, Tokenizer tokenizer, std::optional<int64_t> contextLimit, const Json& open,
                   const JobContext& context);
    WorkerEpisodes(const WorkerEpisodes&) = delete;
    WorkerEpisodes& operator=(const WorkerEpisodes&) = delete;

    /// The trainer's arguments for a step or an evaluation. They are valid until the next call.
    std::pair<Prompts, RewardFn> prepare(const Json& request, const TrainerState& state, int rank,
                                         const std::stop_token& stop);

private:
    Project project_;
    Tokenizer tokenizer_;
    Prompter prompter_;
    int64_t trainRows_ = 0;
    int64_t scheduleSteps_;
    std::optional<EpisodeRunner> runner_;  ///< Empty in a job that only replays.
    RewardSet rewards_{{}, 0, {}};
    std::vector<Group> recorded_;
};

}  // namespace cohort
