#include "inputs/text/conversation/response_field.h"

#include <algorithm>

#include "core/base/error.h"
#include "inputs/text/conversation/control_tokens.h"
#include "inputs/text/conversation/python_regex.h"
#include "inputs/text/conversation/tool_calls.h"

namespace cohort::conversation {
namespace {

/// Matches `{name}` and `{name.key}`.
const Regex& placeholder() {
    static const Regex kPlaceholder(R"(\{\w+(?:\.\w+)*\})", "response_template");
    return kPlaceholder;
}

void checkTransform(const Json& transform, const std::string& where) {
    if (transform.is_structured()) {
        for (const Json& item : transform) checkTransform(item, where);
    } else if (transform.is_string()) {
        const auto& text = transform.get_ref<const std::string&>();
        if (!placeholder().search(text) || placeholder().fullMatch(text)) return;
        throw badInput(where, inQuotes(text) + " mixes a placeholder with text", "use one or the other");
    }
}

Json transformed(Json transform, const Json& variables) {
    if (transform.is_structured()) {
        for (Json& item : transform) item = transformed(std::move(item), variables);
    }
    if (!transform.is_string() || !placeholder().fullMatch(transform.get_ref<const std::string&>())) return transform;
    const auto& text = transform.get_ref<const std::string&>();
    const Json* value = &variables;
    std::istringstream path(text.substr(1, text.size() - 2));
    for (std::string key; std::getline(path, key, '.');) {
        if (!value->contains(key)) throw badInput("the turn", "it has no value for " + text);
        value = &value->at(key);
    }
    return *value;
}

Json transformedEach(const Json& transform, const Json& items, const Json& captures) {
    if (!items.is_array()) throw badInput("the turn", "expected a list");
    Json results = Json::array();
    for (const Json& item : items) {
        if (!item.is_object()) throw badInput("the turn", "expected a list of objects");
        Json variables = captures;
        variables.update(item);
        results.push_back(transformed(transform, variables));
    }
    return results;
}

}  // namespace

void checkDefinitionKeys(const Json& definition, const std::vector<std::string>& keys, const std::string& where) {
    if (!definition.is_object()) throw badInput(where, "expected an object", "give it the keys " + join(keys));
    for (const auto& item : definition.items()) {
        if (std::ranges::count(keys, item.key()) > 0) continue;
        throw badInput(where, inQuotes(item.key()) + " is not known", "use only " + join(keys));
    }
}

std::optional<Regex> readDelimiter(const Json& definition, const std::string& key, const std::string& where) {
    const std::string patternKey = key + "_pattern";
    if (definition.contains(patternKey)) {
        if (definition.contains(key)) throw badInput(where, concat("it has ", key, " and ", patternKey), "remove one");
        return pythonRegex(definition.at(patternKey).get<std::string>(), where);
    }
    if (!definition.contains(key)) return std::nullopt;
    const Json& value = definition.at(key);
    auto texts = (value.is_array() ? value : Json::array({value})).get<std::vector<std::string>>();
    if (texts.empty() || std::ranges::count(texts, "") > 0) throw badInput(where, key + " is empty", "give it a text");
    std::ranges::stable_sort(texts, std::greater(), &std::string::size);
    for (std::string& text : texts) text = literalPattern(text);
    return Regex(join(texts, "|"), where);
}

ResponseField::ResponseField(std::string key, const Json& definition, const std::string& where) : name(std::move(key)) {
    checkDefinitionKeys(definition,
                        {"open", "open_pattern", "close", "close_pattern", "content", "content_args", "repeats", "join",
                         "optional", "transform", "transform_each"},
                        where);
    open = readDelimiter(definition, "open", where);
    close = readDelimiter(definition, "close", where);
    optional = definition.value("optional", true);
    const std::string content = definition.value("content", "text");
    const Json options = definition.value("content_args", Json::object());
    parser_ = makeContentParser(content, options, where);
    transform_ = definition.value("transform", Json());
    transformEach_ = definition.value("transform_each", false);
    repeats_ = definition.value("repeats", false);
    if (const Json join = definition.value("join", Json()); !join.is_null()) join_ = join.get<std::string>();
    convertsArguments_ = !options.contains("value_parser_by");
    hasTypedValues_ = content == "json" || content == "python-call-list";

    checkTransform(transform_, where);
    if (join_ && !repeats_) throw badInput(where, "join needs a field that repeats", "set repeats to true");
    if (transformEach_ && transform_.is_null()) throw badInput(where, "transform_each has no transform", "add one");
}

void ResponseField::store(std::string_view text, Json captures, const Json& tools, Json& message) const {
    Json value = parser_(text);
    if (transformEach_) {
        value = transformedEach(transform_, value, captures);
    } else if (!transform_.is_null()) {
        captures["content"] = std::move(value);
        value = transformed(transform_, captures);
    }
    value = unescaped(value);
    if (convertsArguments_) convertArguments(value, tools, hasTypedValues_);

    Json& slot = message[name];
    if (join_) {
        if (!value.is_string()) throw badInput("the turn", "only text can be joined");
        slot = (slot.is_string() ? slot.get<std::string>() + *join_ : "") + value.get<std::string>();
    } else if (repeats_) {
        if (!slot.is_array()) slot = Json::array();
        slot.push_back(std::move(value));
    } else {
        slot = std::move(value);
    }
}

}  // namespace cohort::conversation
