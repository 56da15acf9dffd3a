#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/json.h"

namespace cohort::conversation {

/// Converts a region's text to a value. Throws an Error if the text is malformed.
using ContentParser = std::function<Json(std::string_view)>;

/// `name` and `options` are a field's `content` and `content_args`. Throws bad input at `where` if they are malformed.
ContentParser makeContentParser(const std::string& name, const Json& options, const std::string& where);

/// Removes white space from both ends, like Python's `str.strip`.
std::string_view stripped(std::string_view text);

/// These read a decimal number like Python's `int` and `float`, if it is finite and fits in 64 bits.
std::optional<int64_t> readInteger(std::string_view text);
std::optional<double> readFloat(std::string_view text);

}  // namespace cohort::conversation
