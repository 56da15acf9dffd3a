#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "inputs/reward/reward_code.h"
#include "records/project/project.h"
#include "records/run/manifest.h"

// The folder `inputs/` of a run. Its copies have the permissions of their originals.

namespace cohort {

/// The files that a new run keeps copies of.
struct RunInputs {
    std::filesystem::path projectFile;
    std::string projectText;
    std::vector<RewardCode> code;  ///< One entry for each of Project::codeSettings.
};

/// Copies the project, its code and its template into the run, and points `project` at the copies.
void copyInputs(const RunLayout& run, Project& project, const RunInputs& inputs);

/// The permissions for a copy of `file`. Empty if it does not exist.
std::optional<std::filesystem::perms> permissionsOf(const std::filesystem::path& file);

/// Adds the modules that the run's `rewards` have imported since it was made. Returns whether there were any.
bool addRewardCode(const std::vector<RewardSettings>& rewards, const std::vector<RewardCode>& code);

/// Replaces the run's copy of the reward code from `step` on, and points `rewards` at it. The old copy is kept if it
/// scored any step.
void replaceRewardCode(const RunLayout& run, int64_t step, std::vector<RewardSettings>& rewards,
                       const std::vector<RewardCode>& code);

/// Records in a fork the settings that were used for the steps up to `step`.
void inheritSettings(const RunLayout& parent, const RunLayout& fork, int64_t step);

/// The settings of a fork's ancestors, keyed by the last step that each contributed.
std::map<int64_t, Project> inheritedSettings(const RunLayout& run);

/// The hashes of a run's own copies of reward code and templates.
InputHashes hashInputCopies(const RunLayout& run);

}  // namespace cohort
