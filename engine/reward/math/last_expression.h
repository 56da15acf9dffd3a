#pragma once

#include <string_view>

namespace cohort::math {

enum class Expecting { Number, Anything };

/// The last mathematics in a text from plainMath, or nothing. Where a number is expected, `26 + 8` gives 8 and not the
/// sum, since repeating a question does not answer it.
std::string_view lastExpression(std::string_view text, Expecting expecting);

}  // namespace cohort::math
