#include "reward/final_number.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "reward/number_scan.h"

namespace cohort {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

FinalNumber lastNumber(std::string_view text) {
    const auto numbers = scanNumbers(text);
    if (numbers.empty()) return {};
    const ScannedNumber& last = numbers.back();
    return {std::string(text.substr(last.begin, last.end - last.begin)), last.value};
}

/// For a text that claims to be the answer and nothing else. It may start with `x =` and end in a unit.
FinalNumber soleNumber(std::string_view text) {
    FinalNumber result{std::string(trimmed(text)), std::nullopt};
    if (const size_t equals = text.rfind('='); equals != kNowhere) {
        // Neither `x >= 3` nor `x = 1, y = 3` says that the answer is 3.
        const bool isList = text.find('=') < equals && text.substr(0, equals).find(',') != kNowhere;
        if (isList || text.substr(0, equals).find_first_of("<>!") != kNowhere) return result;
        text.remove_prefix(equals + 1);
    }
    text = trimmed(text);
    if (text.starts_with('+')) text.remove_prefix(1);
    const auto numbers = scanNumbers(text);
    if (numbers.size() != 1) return result;
    const std::string around = concat(text.substr(0, numbers[0].begin), text.substr(numbers[0].end));
    if (around.find_first_of("+-*^<>|!\\") == kNowhere) result.value = numbers[0].value;
    return result;
}

std::optional<FinalNumber> readBox(std::string_view rest) {
    rest = trimmed(rest);
    if (!rest.starts_with('{')) return std::nullopt;
    const size_t end = pastClosingBracket(rest, 0);
    // A box that never closes was cut off, perhaps in the middle of its number.
    return end == kNowhere ? FinalNumber{} : soleNumber(rest.substr(1, end - 2));
}

/// The closing tag may be missing, since it is a common stop string.
std::optional<FinalNumber> readAnswerTag(std::string_view rest) {
    return lastNumber(rest.substr(0, rest.find("</answer>")));
}

/// `#### 18` marks an answer. `#### Step 2` and `#### 2. Add` are Markdown headings.
std::optional<FinalNumber> readHashes(std::string_view rest) {
    rest = trimmed(rest);
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const auto numbers = scanNumbers(line);
    if (numbers.empty() || line.find_first_not_of("$*+") != numbers[0].begin) return std::nullopt;
    const std::string_view after = trimmed(line.substr(numbers[0].end));
    if (after.starts_with(". ") || after.starts_with(')') || after.starts_with(':')) return std::nullopt;
    return lastNumber(line);
}

struct Marker {
    std::string_view text;
    std::optional<FinalNumber> (*read)(std::string_view rest);
};

constexpr std::array kMarkers{
    Marker{"\\boxed", readBox},
    Marker{"\\fbox", readBox},
    Marker{"<answer>", readAnswerTag},
    Marker{"####", readHashes},
};

std::optional<FinalNumber> markedNumber(std::string_view text) {
    std::optional<FinalNumber> latest;
    size_t latestStart = 0;
    for (const auto& marker : kMarkers) {
        const size_t start = text.rfind(marker.text);
        if (start == kNowhere || start < latestStart) continue;
        if (auto number = marker.read(text.substr(start + marker.text.size()))) {
            latest = std::move(number);
            latestStart = start;
        }
    }
    return latest;
}

/// Whether the text has several words of three letters or more, LaTeX commands aside.
bool isProse(std::string_view text) {
    int words = 0;
    for (size_t i = 0; i + 2 < text.size(); ++i) {
        const bool startsWord = i == 0 || text[i - 1] == ' ' || text[i - 1] == '\n';
        if (startsWord && std::all_of(&text[i], &text[i] + 3, isAsciiLetter)) ++words;
    }
    return words >= 2;
}

}  // namespace

FinalNumber finalNumber(std::string_view completion) {
    const std::string text = plainMath(completion);
    auto marked = markedNumber(text);
    return marked ? std::move(*marked) : lastNumber(text);
}

FinalNumber goldNumber(std::string_view answer) {
    const std::string text = plainMath(answer);
    if (auto marked = markedNumber(text)) return std::move(*marked);
    return isProse(text) ? lastNumber(text) : soleNumber(text);
}

}  // namespace cohort
