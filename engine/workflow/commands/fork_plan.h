#pragma once

#include <optional>
#include <string>
#include <vector>

#include "records/project/project.h"
#include "workflow/job/commands.h"
#include "workflow/session/random_state.h"

namespace cohort {

/// A fork's settings, validated as far as is possible without opening its data or model.
struct ForkPlan {
    Project project;
    std::vector<std::string> changes;  ///< The keys of the settings that differ from the parent's.
    std::optional<RandomState> randomState;

    static ForkPlan of(const command::Fork& fork);
};

/// Throws if `key` is a setting that a fork cannot change.
void checkForkMayChange(const std::string& key);

/// Throws if run.steps is before the fork's `step`. Skips the check until run.epochs has been converted to steps.
void checkForkLength(const Project& project, int64_t step);

}  // namespace cohort
