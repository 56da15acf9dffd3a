#pragma once

#include "core/train/trainer.h"
#include "workflow/session/recorded_scores.h"
#include "workflow/setup/preparation.h"

// Adapts a project's tokenizer, data and rewards to the core's interfaces. The results hold references into `prepared`.

namespace cohort {

Vocabulary vocabularyOf(const Tokenizer& tokenizer, Tokens endTokens);

/// If `recorded` is given, it supplies the environment's responses.
Prompts promptsOf(const Preparation& prepared, const Split& split, const std::stop_token& stop,
                  RecordedScores* recorded = nullptr);

/// What the rewards read of a sample whose text is filled in. It points into `row` and `sample`.
Completion completionOf(const Project& project, const Row& row, const Group& group, const Sample& sample);

/// Gives a sample its scores, which all count as failed if its environment did.
void setScores(Sample& sample, std::vector<Score> scores);

/// If `recorded` is given, it supplies the scores that a replay cannot recompute.
RewardFn rewardFnOf(Preparation& prepared, const Split& split, int64_t scheduleSteps, const std::stop_token& stop,
                    RecordedScores* recorded = nullptr);

/// The context that rewards receive before the first step.
RewardContext rewardContextOf(const Project& project, int64_t scheduleSteps, int64_t trainRows);

/// Calls each Python reward once on dummy completions for the first row, to catch most bugs before training. A failure
/// is a bad-input error, or a warning under `on_error: skip`.
void tryPythonRewards(Preparation& prepared, const JobContext& context);

}  // namespace cohort
