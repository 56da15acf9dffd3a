#pragma once

#include "runner/commands.h"

namespace cohort {

/// Runs one command on the engine thread, shows it in the terminal, and returns the exit status.
/// SIGINT or SIGTERM stops it at a checkpoint; a second one stops it at once.
int runHeadless(int& argc, char** argv, const Command& command);

}  // namespace cohort
