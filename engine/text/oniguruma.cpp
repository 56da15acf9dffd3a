#include "text/oniguruma.h"

#include "text/tokenizer_json.h"

namespace cohort {
namespace {

Error unsupportedSyntax(std::string_view syntax, const std::string& where) {
    return tokenizer_json::unsupported(where, inQuotes(syntax) + " in a pattern");
}

std::string translateEscape(std::string_view escape, bool inClass, const std::string& where) {
    // PCRE2's \s also takes U+180E, and its \w lacks the combining marks.
    if (escape == R"(\s)") return R"(\p{White_Space})";
    if (escape == R"(\S)") return R"(\P{White_Space})";
    std::string word = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})";
    if (escape == R"(\w)" && inClass) return word;
    // Outside a class, Oniguruma also counts these six as word characters.
    if (escape == R"(\w)") return "[" + word + "²³¹¼½¾]";
    if (escape == R"(\W)" && !inClass) return "[^" + word + "²³¹¼½¾]";
    if (escape.size() == 2 && std::string_view("WbBhHvKQ").find(escape[1]) != std::string_view::npos) {
        throw unsupportedSyntax(escape, where);
    }
    return std::string(escape);
}

}  // namespace

Regex onigurumaRegex(std::string_view pattern, const std::string& where) {
    // The callout looks at the clock wherever a match is tried. ^ and $ always mean lines.
    std::string out = "(?C)(?m)";
    bool inClass = false;
    while (!pattern.empty()) {
        size_t size = 1;
        if (pattern[0] == '\\') {
            const bool braced =
                pattern.starts_with(R"(\p{)") || pattern.starts_with(R"(\P{)") || pattern.starts_with(R"(\x{)");
            size = std::min(braced ? pattern.find('}') : 1, pattern.size() - 1) + 1;
            out += translateEscape(pattern.substr(0, size), inClass, where);
        } else {
            // Nested classes, their intersections, repeated intervals, flags and verbs mean other things to PCRE2.
            for (const std::string_view syntax : inClass ? std::vector<std::string_view>{"[", "&&"}
                                                         : std::vector<std::string_view>{"}+", "{,", "(?m", "(*"}) {
                if (pattern.starts_with(syntax)) throw unsupportedSyntax(syntax, where);
            }
            if (pattern[0] == '[' || pattern[0] == ']') inClass = pattern[0] == '[';
            out += pattern[0];
        }
        pattern.remove_prefix(size);
    }
    return {out, where};
}

}  // namespace cohort
