#pragma once

#include <string>
#include <string_view>

#include "core/base/json.h"
#include "inputs/text/regex.h"

namespace cohort::conversation {

/// Compiles a pattern of a response template. It is in Python's syntax, and its `.` also matches a line break.
Regex pythonRegex(std::string_view pattern, const std::string& where);

/// A pattern that matches exactly this text.
std::string literalPattern(std::string_view text);

/// An object with the text of each named group that took part in the match.
Json namedCaptures(const Regex& regex, const Match& match);

}  // namespace cohort::conversation
