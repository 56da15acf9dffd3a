#pragma once

#include <filesystem>
#include <optional>
#include <utility>

#include "run/checkpoints.h"
#include "runner/model_assets.h"

namespace cohort {

/// The settings of a project, or those of a run as they suit this machine. Refuses changes that the run's checkpoints
/// would not fit.
Project loadToSampleFrom(const command::Source& source, const JobContext& context);

/// The checkpoint of `step` in a run folder, or its newest whole one. Empty if `source` is a project file.
std::optional<std::filesystem::path> findCheckpoint(const std::filesystem::path& source, std::optional<int64_t> step,
                                                    const JobContext& context,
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
