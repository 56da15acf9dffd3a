#pragma once

#include "runner/preparation.h"
#include "runner/recorded_scores.h"
#include "train/trainer.h"

// A project's text, data and rewards, in the forms that the core is handed. What is returned refers to `prepared`.

namespace cohort {

Vocabulary vocabularyOf(const Tokenizer& tokenizer);

Prompts promptsOf(const Preparation& prepared, const Split& split);

/// With `recorded`, the scores that a replay cannot compute again come from there.
Scorer scorerOf(Preparation& prepared, const Split& split, int64_t scheduleSteps, const std::stop_token& stop,
                RecordedScores* recorded = nullptr);

}  // namespace cohort
