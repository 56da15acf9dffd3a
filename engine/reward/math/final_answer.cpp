#include "reward/math/final_answer.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "reward/math/formula.h"
#include "reward/math/number_scan.h"

namespace cohort::math {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// The words of three letters or more, LaTeX aside.
int countWords(std::string_view text) {
    int words = 0;
    int64_t braces = 0;
    for (size_t i = 0; i < text.size(); ++i) {
        braces += (text[i] == '{' ? 1 : 0) - (text[i] == '}' ? 1 : 0);
        if (braces > 0 || (i > 0 && text[i - 1] != ' ' && text[i - 1] != '\n')) continue;
        size_t end = i;
        while (end < text.size() && isAsciiLetter(text[end])) ++end;
        const std::string_view word = text.substr(i, end - i);
        if (word.size() >= 3 && !isFunctionName(word) && word != "and") ++words;
    }
    return words;
}

std::string_view withoutEmphasis(std::string_view text) {
    text = trimmed(text);
    while (text.starts_with('*')) text.remove_prefix(1);
    while (text.ends_with('*')) text.remove_suffix(1);
    return text;
}

/// For a place that may hold the answer alone, or a sentence that ends in it.
std::string answerWithin(std::string_view text, Expecting expecting) {
    text = withoutEmphasis(text);
    const bool isBare = !text.ends_with('!') && countWords(text) < 2 && parseFormula(lexemesOf(text));
    const std::string_view last = isBare ? text : lastExpression(text, expecting);
    return std::string(last.empty() ? text : last);
}

/// Where the box starts that only a comma, `and` or `or` parts from the one at `start`.
size_t boxJoinedTo(std::string_view text, size_t start) {
    const size_t earlier = start == 0 ? kNowhere : text.rfind("\\boxed{", start - 1);
    if (earlier == kNowhere) return kNowhere;
    const size_t end = pastClosingBracket(text.substr(0, start), text.find('{', earlier));
    if (end == kNowhere) return kNowhere;
    const auto between = lexemesOf(text.substr(end, start - end));
    const auto joins = [](const Lexeme& lexeme) { return isListed(lexeme.text, " , and or "); };
    return !between.empty() && std::all_of(between.begin(), between.end(), joins) ? earlier : kNowhere;
}

std::optional<std::string> readBox(std::string_view text, size_t start, Expecting /*expecting*/) {
    const size_t open = text.find_first_not_of(' ', text.find_first_not_of("\\boxedf", start));
    if (open == kNowhere || text[open] != '{') return std::nullopt;
    const auto inside = [&](size_t brace) {
        return trimmed(text.substr(brace + 1, pastClosingBracket(text, brace) - brace - 2));
    };
    // A box that never closes was cut off, perhaps in the middle of its number.
    if (pastClosingBracket(text, open) == kNowhere) return "";
    std::vector<std::string> boxes{std::string(inside(open))};
    while ((start = boxJoinedTo(text, start)) != kNowhere) {
        const std::string_view earlier = inside(text.find('{', start));
        if (earlier != boxes.back()) boxes.emplace_back(earlier);
    }
    std::reverse(boxes.begin(), boxes.end());
    return join(boxes);
}

/// The closing tag may be missing, since it is a common stop string.
std::optional<std::string> readAnswerTag(std::string_view text, size_t start, Expecting expecting) {
    const std::string_view rest = text.substr(text.find('>', start) + 1);
    return answerWithin(rest.substr(0, rest.find("</answer>")), expecting);
}

/// `#### 18` marks an answer. `#### Step 2` and `#### 2. Add` are Markdown headings.
std::optional<std::string> readHashes(std::string_view text, size_t start, Expecting expecting) {
    const std::string_view rest = trimmed(text.substr(start + 4));
    const std::string_view line = firstLine(rest);
    const auto numbers = scanNumbers(line);
    if (!numbers.empty() && line.find_first_not_of("$*+") == numbers[0].begin) {
        const std::string_view after = trimmed(line.substr(numbers[0].end));
        if (after.starts_with(". ") || after.starts_with(')') || after.starts_with(':')) return std::nullopt;
    } else if (countWords(withoutEmphasis(line)) > 0 || !parseFormula(lexemesOf(line)) ||
               (expecting == Expecting::Number && !line.starts_with('$') && !line.starts_with('\\'))) {
        return std::nullopt;
    }
    return expecting == Expecting::Number ? std::string(lastExpression(line, expecting))
                                          : answerWithin(line, expecting);
}

struct Marker {
    std::string_view text;
    std::optional<std::string> (*read)(std::string_view text, size_t start, Expecting expecting);
};

constexpr std::array kMarkers{
    Marker{"\\boxed", readBox},
    Marker{"\\fbox", readBox},
    Marker{"<answer>", readAnswerTag},
    Marker{"####", readHashes},
};

std::optional<std::string> markedAnswer(std::string_view text, Expecting expecting) {
    std::optional<std::string> latest;
    size_t latestStart = 0;
    for (const auto& marker : kMarkers) {
        const size_t start = text.rfind(marker.text);
        if (start == kNowhere || start < latestStart) continue;
        if (auto answer = marker.read(text, start, expecting)) {
            latest = std::move(answer);
            latestStart = start;
        }
    }
    return latest;
}

}  // namespace

std::string finalAnswer(std::string_view completion, Expecting expecting) {
    const std::string text = plainMath(completion);
    if (auto marked = markedAnswer(text, expecting)) return std::move(*marked);
    return std::string(lastExpression(text, expecting));
}

std::string goldAnswer(std::string_view answer) {
    const std::string text = plainMath(answer);
    if (auto marked = markedAnswer(text, Expecting::Anything)) return std::move(*marked);
    const int words = countWords(text);
    if (words >= 2) return std::string(lastExpression(text, Expecting::Number));
    const bool isWord = words == 1 && text.find_first_of("0123456789\\$+^=") == kNowhere;
    return isWord ? "" : std::string(trimmed(text));
}

}  // namespace cohort::math
