#pragma once

#include <string>

#include "core/base/json.h"

// Converts MCP's tools and results, which OpenEnv also uses with keys in snake case.

namespace cohort {

Json mcpToolSchema(const Json& tool);

/// The tool message for the result of `tools/call`. Content other than text is shown as `[image]` or the like.
Json mcpResultMessage(const std::string& name, const Json& result);

}  // namespace cohort
