#include "inputs/text/conversation/python_regex.h"

namespace cohort::conversation {

Regex pythonRegex(std::string_view pattern, const std::string& where) {
    // PCRE2 spells only these two escapes differently.
    static const Regex kEscape(R"(\\(?:u[0-9a-fA-F]{4}|.))", "response_template");
    const std::string translated = kEscape.replaced(pattern, [](std::string_view escape) {
        if (escape[1] == 'u' && escape.size() > 2) return "\\x{" + std::string(escape.substr(2)) + '}';
        return std::string(escape == "\\Z" ? "\\z" : escape);
    });
    return {"(?s)" + translated, where};
}

std::string literalPattern(std::string_view text) {
    constexpr std::string_view kOperators = R"(\^$.|?*+()[]{})";
    std::string pattern;
    for (const char byte : text) {
        if (kOperators.find(byte) != std::string_view::npos) pattern += '\\';
        pattern += byte;
    }
    return pattern;
}

Json namedCaptures(const Regex& regex, const Match& match) {
    Json captures = Json::object();
    for (const auto& [name, index] : regex.namedGroups()) {
        if (const auto& text = match.groups[index]) captures[name] = *text;
    }
    return captures;
}

}  // namespace cohort::conversation
