#pragma once

#include "records/project/settings/setting.h"

namespace cohort {

std::vector<Setting> environmentRows(EnvironmentSettings& environment);

/// Fills in the defaults that an environment brings, and checks the rules that involve it.
void finalizeEnvironment(Project& project, const YamlNode& root, const std::filesystem::path& folder,
                         const std::function<void(const Error&)>& refuse);

}  // namespace cohort
