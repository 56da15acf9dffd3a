#pragma once

#include "project/setting.h"

namespace cohort {

/// For the name of a reward or a project, which may become a folder's.
void checkName(const YamlNode& value, const std::string& key);

}  // namespace cohort
