#pragma once

#include <filesystem>

#include "runner/commands.h"

namespace cohort {

/// The path of `cohort`.
std::string ownProgram();

/// Goes on with a job that was stopped while it wrote `run`, in a `cohort --no-gui` that outlives this process.
/// What that prints goes to headless.log, in the run's folder or the sweep's.
void goOnDetached(const Command& command, const std::filesystem::path& run);

}  // namespace cohort
