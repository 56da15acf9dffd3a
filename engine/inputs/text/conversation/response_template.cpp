#include "inputs/text/conversation/response_template.h"

#include <algorithm>

#include "core/base/error.h"
#include "inputs/text/conversation/python_regex.h"

namespace cohort::conversation {

ResponseTemplate::ResponseTemplate(const Json& definition, const std::string& where) try {
    checkDefinitionKeys(definition, {"version", "defaults", "fields", "start_anchor", "start_anchor_pattern"}, where);
    if (definition.value("version", 1) != 1)
        throw badInput(where, "only version 1 is supported", "remove the template");
    defaults_ = definition.value("defaults", Json::object());
    if (!defaults_.is_object()) throw badInput(where, "defaults is not an object", "correct it, or remove it");
    anchor_ = readDelimiter(definition, "start_anchor", where);
    if (!anchor_) throw badInput(where, "it has no start_anchor", "set it to the header of the assistant's turn");

    const Json fields = definition.value("fields", Json());
    if (!fields.is_object() || fields.empty()) throw badInput(where, "it has no fields", "add one for the content");
    for (const auto& item : fields.items()) {
        fields_.emplace_back(item.key(), item.value(), concat(where, ".fields.", item.key()));
    }
    std::ranges::sort(fields_, {}, &ResponseField::name);
    if (std::ranges::count_if(fields_, [](const ResponseField& field) { return !field.open; }) > 1) {
        throw badInput(where, "several fields have no opening delimiter", "give all but one an open or open_pattern");
    }
} catch (const Json::exception& error) {
    throw badInput(where, concat("a value is missing or has the wrong type (", error.what(), ")"),
                   "fix the file or fetch it again");
}

std::optional<size_t> ResponseTemplate::turnStart(std::string_view chat) const {
    const auto matches = anchor_ ? anchor_->searchAll(chat) : std::vector<Match>();
    return matches.empty() ? std::nullopt : std::optional(matches.back().end);
}

const ResponseField* ResponseTemplate::implicitField() const {
    const auto found = std::ranges::find_if(fields_, [](const ResponseField& field) { return !field.open; });
    return found == fields_.end() ? nullptr : &*found;
}

/// The earliest match wins, and then the longest. Regions do not nest.
std::optional<ResponseTemplate::Delimiter> ResponseTemplate::nextDelimiter(std::string_view turn, size_t from,
                                                                           const ResponseField* current,
                                                                           bool withCalls) const {
    std::optional<Delimiter> best;
    const auto consider = [&](const std::optional<Regex>& regex, const ResponseField* opens) {
        auto match = regex ? regex->search(turn, from) : std::nullopt;
        if (!match) return;
        if (!best || std::pair(match->begin, best->match.end) < std::pair(best->match.begin, match->end)) {
            best = Delimiter{opens, std::move(*match)};
        }
    };
    if (current == implicitField()) {
        for (const ResponseField& field : fields_) {
            if (withCalls || field.name != "tool_calls") consider(field.open, &field);
        }
    }
    if (current != nullptr) consider(current->close, nullptr);
    return best;
}

Json ResponseTemplate::parse(std::string_view turn, const Json& tools) const {
    const bool withCalls = !tools.is_null();
    const ResponseField* implicit = implicitField();
    const ResponseField* current = implicit;
    Json message = defaults_;
    Json captures = Json::object();
    // Each byte can start at most a few regions, unless empty delimiters keep matching at one position.
    for (size_t from = 0, stepsLeft = 4 * (turn.size() + 1);; --stepsLeft) {
        if (stepsLeft == 0) throw badInput("the turn", "the response template does not advance");
        const auto next = nextDelimiter(turn, from, current, withCalls);
        const std::string_view text = turn.substr(from, (next ? next->match.begin : turn.size()) - from);
        const bool closes = next && next->opens == nullptr;
        if (closes && current->close) captures.update(namedCaptures(*current->close, next->match));
        const bool hasRegion = current != nullptr && (current != implicit || !text.empty());
        if (hasRegion) current->store(text, std::move(captures), tools, message);
        if (!next || (closes && !hasRegion && next->match.end == from)) break;

        from = next->match.end;
        current = closes ? implicit : next->opens;
        captures = !closes && current->open ? namedCaptures(*current->open, next->match) : Json::object();
    }
    for (const ResponseField& field : fields_) {
        if (field.optional || message.contains(field.name) || (field.name == "tool_calls" && !withCalls)) continue;
        throw badInput("the turn", "it has no " + field.name);
    }
    return message;
}

}  // namespace cohort::conversation
