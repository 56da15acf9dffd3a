#pragma once

#include <filesystem>
#include <optional>
#include <utility>

#include "run/checkpoints.h"
#include "runner/model_assets.h"

namespace cohort {

/// `step` if the run has a whole checkpoint of it, or without one the step of its newest. Else it throws bad input.
int64_t findCheckpoint(const RunLayout& run, std::optional<int64_t> step, const JobContext& context,
                       Checkpoints::Need need = Checkpoints::Need::Everything);

/// The project's model, frozen: as a checkpoint has it, or else as training would start. `longestSequence` is the
/// most tokens that it will be given.
Transformer loadPolicy(Project& project, const ModelAssets& assets,
                       const std::optional<std::filesystem::path>& checkpoint, int64_t longestSequence,
                       const JobContext& context);

/// Both of those at once. Under LoRA they share the base weights.
std::pair<Transformer, Transformer> loadStartAndTrained(Project& project, const ModelAssets& assets,
                                                        const std::filesystem::path& checkpoint,
                                                        int64_t longestSequence, const JobContext& context);

}  // namespace cohort
