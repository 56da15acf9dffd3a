#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "inputs/reward/reward_code.h"
#include "records/project/project.h"
#include "workflow/job/commands.h"

// Records which code this user has agreed to run and which servers to contact. The window and the commands share it. A
// project file is trusted by the paths and servers that it names, so its code can be edited freely. A run is trusted by
// the content of its code, so it stays trusted when it is moved or forked.

namespace cohort {

/// Describes each piece of code that the project runs and each server that it contacts.
std::vector<std::string> requiredPermissions(const Project& project);

/// `file` is a project file, or a run's project.yaml.
bool isTrusted(const std::filesystem::path& file, const Project& project);
void trust(const std::filesystem::path& file, const Project& project);

/// Trusts every run that has this project's rewards and environment. `code` is that of Project::codeSettings.
void trustRunsOf(const Project& project, const std::vector<RewardCode>& code);

enum class Executes { Rewards, Episodes, Both };

/// Throws if a run folder executes code or reads an environment variable that the user has neither trusted nor named
/// with `--set`. With `--trust`, records it as trusted instead. Does nothing for a project file.
void requireTrustedRun(const command::Source& source, Executes executes = Executes::Both);

}  // namespace cohort
