#pragma once

#include <string_view>

#include "core/base/json.h"

namespace cohort {

/// Strips a leading thought and a surrounding Markdown code fence.
std::string_view unwrappedJson(std::string_view text);

/// Parses what a model wrote. The Error that it throws says what is wrong, and has no place or hint.
Json parseJsonReply(std::string_view text);

}  // namespace cohort
