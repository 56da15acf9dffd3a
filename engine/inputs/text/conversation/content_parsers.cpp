#include "inputs/text/conversation/content_parsers.h"

#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "core/base/error.h"
#include "inputs/text/conversation/python_calls.h"
#include "inputs/text/conversation/python_regex.h"
#include "inputs/text/jinja/python_text.h"

namespace cohort::conversation {
namespace {

template <typename Number>
std::optional<Number> readDecimal(std::string_view text) {
    static const Regex kIgnored(R"(^\+(?!-)|(?<=[0-9])_(?=[0-9]))", "numbers");
    const std::string digits = kIgnored.replaced(stripped(text), "");
    Number number{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(number)) return std::nullopt;
    return number;
}

template <typename Number>
Json requiredNumber(std::string_view text) {
    if (const auto number = readDecimal<Number>(text)) return *number;
    throw badInput("the turn", "expected a number");
}

/// Applies the `strip` option.
auto stripper(const Json& options) {
    return [strips = options.value("strip", true)](std::string_view text) { return strips ? stripped(text) : text; };
}

/// Reads a `value_parser`. Without one, a value is the unchanged text.
ContentParser nestedParser(const Json& definition, const std::string& where) {
    if (definition.is_null()) return [](std::string_view text) { return Json(text); };
    return makeContentParser(definition.value("name", "text"), definition.value("args", Json::object()), where);
}

/// Matches a standard string, or captures a bare key in group 1, or a specially delimited string in a later group.
Regex jsonDialect(const Json& options, const std::string& where) {
    std::vector<std::string> choices{options.value("unquoted_keys", false) ? R"((?<=[{,])\s*(\w+)(?=\s*:))" : "((?!))"};
    for (const Json& pair : options.value("string_delims", Json::array())) {
        choices.push_back(concat(literalPattern(pair.at(0).get<std::string>()), "(.*?)",
                                 literalPattern(pair.at(1).get<std::string>())));
    }
    choices.emplace_back(R"("(?:\\.|[^"\\]++)*+")");
    return {"(?s)" + join(choices, "|"), where};
}

ContentParser jsonParser(const Json& options, const std::string& where) {
    return [dialect = jsonDialect(options, where), allowsText = options.value("allow_non_json", false),
            strip = stripper(options)](std::string_view text) {
        std::string standard;
        size_t copied = 0;
        for (const Match& match : dialect.searchAll(text)) {
            for (const auto& group : match.groups) {
                if (!group) continue;
                standard.append(text.substr(copied, match.begin - copied)).append(dumpJson(*group));
                copied = match.end;
            }
        }
        try {
            return parseJson(standard.append(text.substr(copied)), "the turn", "");
        } catch (const Error&) {
            if (!allowsText) throw;
            return Json(strip(text));
        }
    };
}

ContentParser xmlParser(const Json& options, const std::string& where) {
    const Regex tag = pythonRegex(options.at("tag_pattern").get<std::string>(), where);
    if (!tag.namedGroups().contains("key")) throw badInput(where, "tag_pattern has no group named key", "add one");
    std::string selector;
    std::map<std::string, ContentParser> selected;
    if (const Json choice = options.value("value_parser_by", Json()); !choice.is_null()) {
        selector = choice.at("group").get<std::string>();
        for (const auto& item : choice.at("parsers").items()) selected[item.key()] = nestedParser(item.value(), where);
    }
    return [tag, selector, selected, usual = nestedParser(options.value("value_parser", Json()), where),
            merges = options.value("merge_duplicates", false)](std::string_view text) {
        Json object = Json::object();
        std::set<std::string> lists;
        for (const Match& match : tag.searchAll(text)) {
            const Json captures = namedCaptures(tag, match);
            const std::string key = captures.value("key", "");
            const auto chosen =
                captures.contains(selector) ? selected.find(captures.value(selector, "")) : selected.end();
            Json value = (chosen == selected.end() ? usual : chosen->second)(captures.value("value", ""));
            if (merges && object.contains(key)) {
                if (lists.insert(key).second) object[key] = Json::array({object[key]});
                object[key].push_back(std::move(value));
            } else {
                object[key] = std::move(value);
            }
        }
        return object;
    };
}

ContentParser keyValueParser(const Json& options, const std::string& where) {
    const std::string lineEnd = options.value("line_sep", "\n");
    const std::string separator = options.value("kv_sep", ":");
    if (lineEnd.empty() || separator.empty()) throw badInput(where, "line_sep or kv_sep is empty", "give it a text");
    return [lineEnd, separator, strip = stripper(options),
            parser = nestedParser(options.value("value_parser", Json()), where)](std::string_view text) {
        Json object = Json::object();
        for (size_t from = 0; from <= text.size();) {
            const size_t end = std::min(text.find(lineEnd, from), text.size());
            const std::string_view line = strip(text.substr(from, end - from));
            if (const size_t at = line.find(separator); at != std::string_view::npos) {
                object[std::string(strip(line.substr(0, at)))] = parser(strip(line.substr(at + separator.size())));
            }
            from = end + lineEnd.size();
        }
        return object;
    };
}

}  // namespace

std::string_view stripped(std::string_view text) {
    return jinja::stripText(text, jinja::Side::Both);
}

std::optional<int64_t> readInteger(std::string_view text) {
    return readDecimal<int64_t>(text);
}

std::optional<double> readFloat(std::string_view text) {
    return readDecimal<double>(text);
}

ContentParser makeContentParser(const std::string& name, const Json& options, const std::string& where) {
    const auto strip = stripper(options);
    if (name == "text") return [strip](std::string_view text) { return Json(strip(text)); };
    if (name == "int") return requiredNumber<int64_t>;
    if (name == "float") return requiredNumber<double>;
    if (name == "bool") {
        return [strip](std::string_view text) { return Json(lowered(strip(text)) == "true" || strip(text) == "1"); };
    }
    if (name == "json") return jsonParser(options, where);
    if (name == "xml-inline") return xmlParser(options, where);
    if (name == "kv-lines") return keyValueParser(options, where);
    if (name == "python-call-list") {
        return [lenient = options.value("lenient", false)](std::string_view text) {
            return parsePythonCalls(text, lenient);
        };
    }
    throw badInput(where, "the content type " + inQuotes(name) + " is not known",
                   "use text, int, float, bool, json, xml-inline, kv-lines or python-call-list");
}

}  // namespace cohort::conversation
