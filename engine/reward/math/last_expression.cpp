#include "reward/math/last_expression.h"

#include <algorithm>

#include "base/strings.h"
#include "reward/math/formula.h"
#include "reward/math/number_scan.h"

namespace cohort::math {
namespace {

constexpr std::string_view kShortWords =
    " am an as at be by do go he if in is it me my no of on so to up us we As At By He If In It No On So To We ";

std::string_view lettersAt(std::string_view text, size_t begin) {
    size_t end = begin;
    while (end < text.size() && isAsciiLetter(text[end])) ++end;
    return text.substr(begin, end - begin);
}

/// How long the piece at `i` is, and whether it ends a stretch of mathematics.
std::pair<size_t, bool> pieceAt(std::string_view text, size_t i) {
    const std::string_view rest = text.substr(i);
    const auto at = [&](size_t ahead) { return ahead < rest.size() ? rest[ahead] : ' '; };
    if (rest.starts_with("\\begin{")) return {std::min(rest.find("\\end{"), rest.size()), false};
    if (rest.starts_with("\\end{") || rest.starts_with("\\text{"))
        return {std::min(rest.find('}'), rest.size()), false};
    if (rest[0] == '\\') return {1 + std::max<size_t>(1, lettersAt(rest, 1).size()), false};
    if (rest.starts_with("**")) return {2, i == 0 || text[i - 1] == ' ' || !isAsciiDigit(at(2))};
    if (rest.starts_with("。") || rest.starts_with("，") || rest.starts_with("：")) return {3, true};
    // Chinese and Japanese characters, which no space sets apart.
    if (const auto lead = static_cast<unsigned char>(rest[0]); lead >= 0xE3 && lead <= 0xE9) return {3, true};
    if (rest.starts_with("</") || rest.starts_with("<think>")) return {std::min(rest.find('>'), rest.size()) + 1, true};

    const std::string_view word = lettersAt(rest, 0);
    if (word.empty()) {
        const bool endsClause = std::string_view(".:;?").find(rest[0]) != std::string_view::npos && at(1) <= ' ';
        return {1, endsClause || std::string_view("$\n`\"#").find(rest[0]) != std::string_view::npos};
    }
    if (isFunctionName(word) || isListed(word, " or and pi ")) return {word.size(), false};
    if (word.size() == 1) {
        if (i > 0 && isAsciiDigit(text[i - 1])) return {1, false};
        return {1, isListed(word, " a A I ") && at(1) == ' ' && (isAsciiLetter(at(2)) || isAsciiDigit(at(2)))};
    }
    const bool isProduct = word.size() == 3 && i > 0 && isAsciiDigit(text[i - 1]);
    return {word.size(), word.size() == 2 ? isListed(word, kShortWords) : !isProduct};
}

std::string_view withoutLooseEnds(std::string_view text) {
    for (size_t before = 0; before != text.size();) {
        before = text.size();
        text = trimmed(text);
        for (const std::string_view end : {",", "=", "or ", "and "}) {
            if (text.starts_with(end)) text.remove_prefix(end.size());
        }
        for (const std::string_view end : {",", "!", " or", " and", "("}) {
            if (text.ends_with(end)) text.remove_suffix(end.size());
        }
    }
    return text;
}

bool isMathematics(std::string_view stretch, bool betweenDollars) {
    const bool hasLetter = std::any_of(stretch.begin(), stretch.end(), isAsciiLetter);
    return stretch.find_first_of("0123456789\\") != std::string_view::npos ||
           stretch.find("π") != std::string_view::npos || stretch.find("∞") != std::string_view::npos ||
           (hasLetter && (betweenDollars || stretch.find_first_of("+^=") != std::string_view::npos));
}

/// The last stretch of mathematics that starts at `limit` or before.
std::string_view lastStretch(std::string_view text, size_t limit) {
    std::string_view last;
    size_t begin = 0;
    for (size_t i = 0; begin <= limit;) {
        const auto [length, ends] = i < text.size() ? pieceAt(text, i) : std::pair<size_t, bool>(1, true);
        if (ends) {
            const std::string_view stretch = withoutLooseEnds(text.substr(begin, i - begin));
            const bool betweenDollars = begin > 0 && text[begin - 1] == '$' && text.substr(i).starts_with('$');
            if (isMathematics(stretch, betweenDollars && !isListed(stretch, " or and "))) last = stretch;
            if (i + length >= text.size()) break;
            begin = i + length;
        }
        i = std::min(text.size(), i + length);
    }
    return last;
}

/// Whether its last number is only a part of it, as in `x + 1`, `(1, 2)` and `\sqrt{2} - 1`.
bool isMoreThanArithmetic(std::string_view stretch) {
    std::vector<Lexeme> lexemes = lexemesOf(stretch);
    const auto equals = std::find_if(lexemes.rbegin(), lexemes.rend(), [](const Lexeme& l) { return l.text == "="; });
    lexemes.erase(lexemes.begin(), equals.base());
    const auto has = [&](std::string_view list) {
        return std::any_of(lexemes.begin(), lexemes.end(), [&](const Lexeme& l) { return isListed(l.text, list); });
    };
    const auto formula = parseFormula(lexemes);
    if (!formula || formula->kind == Formula::Kind::List) return has(" ± ");
    const bool hasLetter = std::any_of(lexemes.begin(), lexemes.end(),
                                       [](const Lexeme& lexeme) { return lexeme.kind == Lexeme::Kind::Letter; });
    return !formula->isScalar() || has(R"( ^ \sqrt \pi \frac )") || (hasLetter && has(" + - "));
}

/// Past the unit that follows `end`, if one does.
size_t pastUnit(std::string_view text, size_t end) {
    const size_t begin = std::min(text.size(), text.find_first_not_of(' ', end));
    const std::string_view rest = text.substr(begin);
    if (rest.starts_with('%')) return begin + 1;
    if (rest.starts_with("°")) return begin + std::string_view("°").size();
    const std::string_view word = lettersAt(rest, 0);
    return word != "in" && findUnit(word) ? begin + word.size() : end;
}

}  // namespace

std::string_view lastExpression(std::string_view text, Expecting expecting) {
    const auto numbers = scanNumbers(text);
    if (numbers.empty()) return lastStretch(text, text.size());
    const ScannedNumber& last = numbers.back();
    const std::string_view stretch = lastStretch(text, expecting == Expecting::Number ? last.end - 1 : text.size());
    if (expecting == Expecting::Number && last.standsAlone && !isMoreThanArithmetic(stretch)) {
        return text.substr(last.begin, pastUnit(text, last.end) - last.begin);
    }
    const bool isCutOff = !last.standsAlone && stretch == text.substr(last.begin, last.end - last.begin);
    if (stretch.empty() || isCutOff) return {};
    const size_t begin = stretch.data() - text.data();
    return text.substr(begin, pastUnit(text, begin + stretch.size()) - begin);
}

}  // namespace cohort::math
