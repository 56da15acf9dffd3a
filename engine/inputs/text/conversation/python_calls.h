#pragma once

#include <string_view>

#include "core/base/json.h"

namespace cohort::conversation {

/// Converts `[name(key=value, ...), ...]` to a list of {name, arguments}. Throws an Error if the text is malformed.
/// `lenient` also accepts calls on separate lines without brackets, and line breaks and unknown escapes in strings.
Json parsePythonCalls(std::string_view text, bool lenient);

}  // namespace cohort::conversation
