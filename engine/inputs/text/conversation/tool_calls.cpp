#include "inputs/text/conversation/tool_calls.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "inputs/text/conversation/content_parsers.h"
#include "inputs/text/conversation/control_tokens.h"

namespace cohort::conversation {
namespace {

/// Returns null if `object` is not an object or lacks the key.
const Json& memberOrNull(const Json& object, const std::string& key) {
    static const Json kNull;
    return object.contains(key) ? object.at(key) : kNull;
}

/// Both a schema and a call may omit the `function` wrapper.
const Json& functionOf(const Json& item) {
    return item.contains("function") ? item.at("function") : item;
}

void collectTypes(const Json& schema, std::vector<std::string>& types) {
    // Iterating over a single value visits it once.
    for (const Json& type : memberOrNull(schema, "type")) {
        if (type.is_string()) types.push_back(type.get<std::string>());
    }
    for (const char* key : {"anyOf", "oneOf"}) {
        for (const Json& choice : memberOrNull(schema, key)) collectTypes(choice, types);
    }
    if (memberOrNull(schema, "nullable") == true) types.emplace_back("null");
}

/// Returns null if the text is not JSON.
Json jsonOrNull(const std::string& text) try {
    return unescaped(parseJson(text, "the turn", ""));
} catch (const Error&) {
    return nullptr;
}

std::optional<Json> asNumber(const std::string& text, bool mustBeWhole) {
    if (const auto integer = readInteger(text)) return Json(*integer);
    const auto number = readFloat(text);
    if (!number) return std::nullopt;
    const bool isWhole = std::trunc(*number) == *number && std::abs(*number) < 0x1p63;
    if (isWhole && (mustBeWhole || text.find('.') == std::string::npos)) return Json(static_cast<int64_t>(*number));
    return mustBeWhole ? std::nullopt : std::optional(Json(*number));
}

Json converted(const std::string& text, const std::vector<std::string>& types) {
    const std::string_view word = stripped(text);
    for (const std::string& type : types) {
        if (type == "integer" || type == "number") {
            if (const auto number = asNumber(text, type == "integer")) return *number;
        } else if (type == "boolean") {
            if (lowered(word) == "true" || word == "1") return true;
            if (lowered(word) == "false" || word == "0") return false;
        } else if (type == "null") {
            if (word == "null" || word == "None") return nullptr;
        } else if (type == "object" || type == "array") {
            if (Json value = jsonOrNull(text); type == value.type_name()) return value;
        }
    }
    return text;
}

void convertArgument(Json& argument, const Json& schema, bool hasTypedValues) {
    std::vector<std::string> types;
    collectTypes(schema, types);
    if (hasTypedValues && std::ranges::count(types, "string") > 0) return;
    if (argument.is_string()) {
        argument = converted(argument.get<std::string>(), types);
    } else if (argument.is_array() && std::ranges::count(types, "array") == 0) {
        // The list holds the values of a repeated key.
        for (Json& item : argument) {
            if (item.is_string()) item = converted(item.get<std::string>(), types);
        }
    }
}

}  // namespace

void convertArguments(Json& calls, const Json& tools, bool hasTypedValues) {
    if (calls.is_array()) {
        for (Json& call : calls) convertArguments(call, tools, hasTypedValues);
        return;
    }
    if (!memberOrNull(memberOrNull(calls, "function"), "arguments").is_object()) return;
    Json& function = calls["function"];
    for (const Json& tool : tools) {
        if (memberOrNull(functionOf(tool), "name") != memberOrNull(function, "name")) continue;
        const Json& properties = memberOrNull(memberOrNull(functionOf(tool), "parameters"), "properties");
        for (const auto& item : function["arguments"].items()) {
            convertArgument(item.value(), memberOrNull(properties, item.key()), hasTypedValues);
        }
    }
}

Json standardCalls(const Json& calls) {
    Json list = Json::array();
    if (calls.is_null()) return list;
    if (calls.is_array()) {
        for (const Json& item : calls) {
            for (Json& call : standardCalls(item)) list.push_back(std::move(call));
        }
        return list;
    }
    const Json& name = memberOrNull(functionOf(calls), "name");
    Json arguments = memberOrNull(functionOf(calls), "arguments");
    if (arguments.is_null()) arguments = Json::object();
    if (arguments.is_string()) arguments = jsonOrNull(arguments.get<std::string>());
    if (!name.is_string() || !arguments.is_object()) throw badInput("the turn", "a call needs a name and arguments");
    list.push_back({{"type", "function"}, {"function", {{"name", name}, {"arguments", std::move(arguments)}}}});
    return list;
}

}  // namespace cohort::conversation
