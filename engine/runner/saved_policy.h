#pragma once

#include <filesystem>
#include <optional>

#include "runner/model_assets.h"

namespace cohort {

/// The checkpoint of `step` in a run folder, or its newest whole one. Empty if `source` is a project file.
std::optional<std::filesystem::path> findCheckpoint(const std::filesystem::path& source, std::optional<int64_t> step,
                                                    const JobContext& context);

/// The project's model, frozen: as a checkpoint has it, or else as training would start. `longestSequence` is the
/// most tokens that it will be given.
Transformer loadPolicy(Project& project, const ModelAssets& assets,
                       const std::optional<std::filesystem::path>& checkpoint, int64_t longestSequence,
                       const JobContext& context);

}  // namespace cohort
