#pragma once

#include <functional>

#include "records/project/settings/setting.h"

namespace cohort {

std::vector<Setting> warmStartRows(WarmStartSettings& warmStart);

/// Checks the warm start's settings together, and lets its data stand in for `data.train` if there is no GRPO.
void finalizeWarmStart(Project& project, const YamlNode& root, const std::function<void(const Error&)>& refuse);

}  // namespace cohort
