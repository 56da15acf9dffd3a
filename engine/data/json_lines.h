#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace cohort {

/// Throws bad input that names the format if a file starts like Parquet, an archive or the like.
void refuseKnownOtherFormats(std::string_view bytes, const std::string& where);

/// One line's object. The error for anything else names the likely cause.
Json parseJsonLine(std::string_view line, const std::string& where, bool isFirst);

/// The value at `key` of a line that parsed to `object`, as text. A number keeps its digits: 18.50 stays 18.50.
/// Empty for a missing key, null, a list or an object.
std::optional<std::string> scalarAsWritten(std::string_view line, const Json& object, const std::string& key);

}  // namespace cohort
