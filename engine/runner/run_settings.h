#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/project.h"
#include "run/layout.h"
#include "runner/runner.h"

namespace cohort {

/// Every setting as text, with paths inside the run folder relative to it.
std::map<std::string, std::string> settingsAsText(const Project& project, const RunLayout& run);

/// The keys whose values differ between two versions of a run's settings.
std::vector<std::string> changedSettingKeys(const Project& before, const Project& after, const RunLayout& run);

/// The settings of a project, or those of a run as they suit this machine. Refuses changes that the run's checkpoints
/// would not fit.
Project loadToSampleFrom(const command::Source& source, const JobContext& context);

}  // namespace cohort
