#pragma once

#include <vector>

#include "project/setting.h"

namespace cohort {

/// The settings table's rows for the objective.
std::vector<Setting> objectiveRows(ObjectiveSettings& objective);

/// Finishes an objective whose `section` has been read: fills in its preset where no key was written, and refuses keys
/// that would have no effect.
void settleObjective(ObjectiveSettings& objective, const YamlNode& section);

}  // namespace cohort
