#pragma once

#include <string>
#include <utility>

#include "records/project/recipe/recipe_file.h"

namespace cohort {

enum class Dialect { Trl, EarlyTrl, OpenR1, MaxEnt, Sft };

std::string dialectName(Dialect dialect);
Dialect dialectNamed(const std::string& name);

/// Returns the most likely dialect and the reason for choosing it.
std::pair<Dialect, std::string> detectDialect(const RecipeFile& recipe);

/// The trainer's defaults for keys that a recipe omits, where they could differ from Cohort's.
YamlNode dialectDefaults(Dialect dialect);

}  // namespace cohort
