#pragma once

#include "ui/models/run_catalog.h"

// Which steps of a run have completions, and in which file.

namespace cohort {

/// Empty if there is none yet.
std::optional<int64_t> latestStepOf(const Run& run, bool evaluation);

/// The nearest step with completions before `from`, if `direction` is negative, or after it.
std::optional<int64_t> stepBeside(const Run& run, const Spot& from, int direction);

/// `wanted`, or else the nearest step with completions.
std::optional<int64_t> stepNearest(const Run& run, const Spot& wanted);

/// The step that sampled what `spot` trained on. An evaluation is its own.
int64_t samplingStepOf(const Run& run, const Spot& spot);

}  // namespace cohort
