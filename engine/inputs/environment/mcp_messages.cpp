#include "inputs/environment/mcp_messages.h"

#include "core/base/strings.h"
#include "inputs/environment/turn_messages.h"

namespace cohort {
namespace {

Json eitherSpelling(const Json& object, const char* camelCase, const char* snakeCase) {
    return object.value(camelCase, object.value(snakeCase, Json()));
}

}  // namespace

Json mcpToolSchema(const Json& tool) {
    const Json description = tool.value("description", Json());
    return functionSchema(tool.at("name"), description.is_null() ? "" : description.get<std::string>(),
                          eitherSpelling(tool, "inputSchema", "input_schema"));
}

Json mcpResultMessage(const std::string& name, const Json& result) {
    std::vector<std::string> parts;
    for (const Json& block : result.at("content")) {
        const Json& holder = block.contains("resource") ? block.at("resource") : block;
        parts.push_back(holder.value("text", concat('[', block.at("type").get<std::string>(), ']')));
    }
    const Json structured = eitherSpelling(result, "structuredContent", "structured_content");
    const std::string text = parts.empty() && !structured.is_null() ? dumpJson(structured) : join(parts, "\n");
    const bool failed = eitherSpelling(result, "isError", "is_error") == true;
    return failed ? toolErrorMessage(name, text) : toolResultMessage(name, text);
}

}  // namespace cohort
