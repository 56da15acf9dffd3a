#pragma once

#include "core/base/json.h"

namespace cohort::conversation {

/// Converts the text arguments of a call, or of a list of calls, to the types in the tool's schema where possible.
/// `hasTypedValues` means that the call's syntax tells text from other values, so text stays wherever it is allowed.
void convertArguments(Json& calls, const Json& tools, bool hasTypedValues);

/// Returns a flat list of {type, function: {name, arguments}}. Throws an Error if a call has no name, or if its
/// arguments are neither an object nor the JSON text of one.
Json standardCalls(const Json& calls);

}  // namespace cohort::conversation
