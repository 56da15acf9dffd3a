#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "objective/objective_settings.h"
#include "project/yaml_tree.h"

namespace cohort {

/// The values that `objective.preset` takes.
std::vector<std::string> objectivePresets();

/// Why the objective's key `name` has no effect beside the others. Empty if it has.
std::string whyUnused(const std::string& name, const ObjectiveSettings& objective);

/// Finishes an objective whose `section` has been read: fills in its preset where no key was written, and refuses keys
/// that would have no effect. It goes on after each fault for which `refuse` does not throw.
void settleObjective(ObjectiveSettings& objective, const YamlNode& section,
                     const std::function<void(const Error&)>& refuse);

/// The names of the keys that a preset sets. None for an unknown one.
std::vector<std::string> keysOfPreset(const std::string& preset);

}  // namespace cohort
