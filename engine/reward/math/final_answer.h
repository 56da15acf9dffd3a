#pragma once

#include <string>
#include <string_view>

#include "reward/math/last_expression.h"

namespace cohort::math {

/// What the last \boxed{}, <answer> or #### marks, or else the last expression. Empty if there is none.
std::string finalAnswer(std::string_view completion, Expecting expecting);

/// The same, but a text that is not prose is taken whole. Empty for unmarked words.
std::string goldAnswer(std::string_view answer);

}  // namespace cohort::math
