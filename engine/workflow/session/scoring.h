#pragma once

#include "core/train/trainer.h"
#include "workflow/session/recorded_scores.h"
#include "workflow/setup/preparation.h"

// Adapts a project's tokenizer, data and rewards to the core's interfaces. The results hold references into their
// inputs.

namespace cohort {

Vocabulary vocabularyOf(const Tokenizer& tokenizer, Tokens endTokens);

/// One worker's means of playing and scoring the groups of a step or an evaluation.
struct Scoring {
    const Project& project;
    const Prompter& prompter;
    RewardSet& rewards;
    const EpisodeRunner* episodes = nullptr;  ///< Null without a live environment.
    std::function<Row(const Group&)> rowOf;
    bool heldOut = false;
    int64_t trainRows = 0;
    int64_t scheduleSteps = 0;
    std::stop_token stop;

    static Scoring of(Preparation& prepared, const Split& split, int64_t scheduleSteps, const std::stop_token& stop);

    RewardContext contextAt(const TrainerState& progress) const;

    /// Plays episodes after `progress`. In a replay, `recorded` supplies the environment's responses.
    decltype(Prompts::episodes) episodesAt(const TrainerState& progress,
                                           std::optional<std::span<const Group>> recorded = {}) const;

    /// Scores the groups in `shares` parts, as that many workers would, or only the part of worker `only`. In a replay,
    /// `recorded` supplies the scores that cannot be recomputed.
    RewardFn rewardFn(int shares = 1, std::optional<int> only = {}, RecordedScores* recorded = nullptr) const;
};

/// The split's prompts, without episodes.
Prompts promptsOf(const Preparation& prepared, const Split& split);

/// What the rewards read of a sample whose text is filled in. It points into `row` and `sample`.
Completion completionOf(const Project& project, const Row& row, const Group& group, const Sample& sample);

/// Gives a sample its scores, which all count as failed if its environment did.
void setScores(Sample& sample, std::vector<Score> scores);

/// The context that rewards receive before the first step.
RewardContext rewardContextOf(const Project& project, int64_t scheduleSteps, int64_t trainRows);

/// Calls each Python reward once on dummy completions for the first row, to catch most bugs before training. A failure
/// is a bad-input error, or a warning under `on_error: skip`.
void tryPythonRewards(Preparation& prepared, const JobContext& context);

}  // namespace cohort
