#pragma once

#include "run/history.h"
#include "run/run_folder.h"
#include "runner/experiment.h"

namespace cohort {

/// Trains from where the experiment stands to the project's last step, recording into `run`. What `history` holds
/// beyond that point is forgotten. If it is stopped, or a step fails, it first saves the last whole step.
event::Finished trainToTheEnd(Experiment& experiment, const RunFolder& run, const History& history,
                              const JobContext& context);

/// Makes a run of a project whose file reads `asWritten`, and trains it to the end.
event::Finished trainNewRun(const Project& project, const std::string& asWritten, const RunDestination& destination,
                            const JobContext& context);

}  // namespace cohort
