#include "inputs/environment/turn_messages.h"

#include <algorithm>

#include "core/base/strings.h"
#include "inputs/text/jinja/printing.h"

namespace cohort {

std::vector<RequestedCall> requestedCalls(const Json& message) {
    std::vector<RequestedCall> calls;
    for (const Json& call : message.value("tool_calls", Json::array())) {
        const Json& function = call.at("function");
        calls.push_back({function.at("name"), function.value("arguments", Json::object())});
    }
    return calls;
}

std::string replyText(const Json& message) {
    const auto content = message.find("content");
    return content != message.end() && content->is_string() ? content->get<std::string>() : "";
}

Json gameMessages(const std::string& text) {
    return Json::array({{{"role", "user"}, {"content", text}}});
}

Json toolResultMessage(const std::string& name, const std::string& content) {
    return {{"role", "tool"}, {"name", name}, {"content", content}};
}

Json toolErrorMessage(const std::string& name, const std::string& problem) {
    Json message = toolResultMessage(name, concat("{'error': ", jinja::toRepr(problem), "}"));
    message["error"] = true;
    return message;
}

Json unknownToolMessage(const std::string& name) {
    return toolErrorMessage(name, concat("Tool ", name, " not found."));
}

Json functionSchema(const std::string& name, const std::string& description, const Json& parameters) {
    return {{"type", "function"},
            {"function", {{"name", name}, {"description", description}, {"parameters", parameters}}}};
}

bool hasToolNamed(const Json& schemas, const std::string& name) {
    return std::any_of(schemas.begin(), schemas.end(),
                       [&](const Json& schema) { return schema.at("function").at("name") == name; });
}

}  // namespace cohort
