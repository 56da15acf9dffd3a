#include "reward/math/checker.h"

#include <algorithm>

#include "base/strings.h"
#include "reward/math/equivalence.h"
#include "reward/math/final_answer.h"
#include "reward/math/number_scan.h"
#include "reward/math/wording.h"

namespace cohort::math {
namespace {

/// Cutting a text up takes some 40 times its size.
constexpr int64_t kLongestMathText = 4'000'000;

/// `3`, `-1/2` or `x = 5`, with any unit.
bool isPlainNumber(const Formula& formula) {
    if (formula.kind == Formula::Kind::Relation) {
        return formula.signs.back() == "=" && formula.parts[0].kind == Formula::Kind::Symbol &&
               isPlainNumber(formula.parts.back());
    }
    if (formula.kind != Formula::Kind::Operation) return formula.kind == Formula::Kind::Number;
    const bool isSign = isListed(formula.text, " + - ") && formula.parts[0].text == "0";
    return (isSign || formula.text == "/") && isPlainNumber(formula.parts[0]) && isPlainNumber(formula.parts[1]);
}

/// The number in a text that is no formula but plainly gives one: `(B) 12`, `10 a.m.`, `total_cost = 5`.
std::vector<Lexeme> soleNumber(std::string_view text) {
    const size_t equals = text.rfind('=');
    if (equals != std::string_view::npos && text.find_first_of(",<>!") > equals) text.remove_prefix(equals + 1);
    const auto numbers = scanNumbers(text);
    if (numbers.size() != 1 || !numbers[0].standsAlone) return {};
    const auto isHarmless = [](const Lexeme& lexeme) {
        const auto lead = static_cast<unsigned char>(lexeme.text[0]);
        // In UTF-8, these start the Chinese, Japanese and Korean characters.
        const bool isLetter = isAsciiLetter(lexeme.text[0]) || (lead >= 0xE3 && lead < 0xEE);
        return isLetter ? !changesMeaning(lexeme.text) && !isListed(lexeme.text, " squared cubed ")
                        : isListed(lexeme.text, " ( ) { } . , : ' ");
    };
    const auto around = lexemesOf(concat(text.substr(0, numbers[0].begin), ' ', text.substr(numbers[0].end)));
    if (!std::all_of(around.begin(), around.end(), isHarmless)) return {};
    return lexemesOf(text.substr(numbers[0].begin, numbers[0].end - numbers[0].begin));
}

bool agreeInValue(const std::vector<Lexeme>& gold, const std::vector<Lexeme>& given) {
    Evaluator evaluator;
    for (const LoneLetter reading : {LoneLetter::Unit, LoneLetter::Variable}) {
        const auto a = parseFormula(gold, reading);
        const auto b = parseFormula(given, reading);
        if (!a || !b) continue;
        if (isEquivalent(*a, *b, evaluator)) return true;
        if (!a->unit && !b->unit) break;
    }
    return false;
}

}  // namespace

Score checkAnswer(std::string_view completion, std::string_view answer) {
    const auto tooLong = [](const char* what) { return concat(what, " is over ", formatBytes(kLongestMathText)); };
    if (std::ssize(answer) > kLongestMathText) return {std::nullopt, tooLong("the row's answer")};
    const std::string goldText = goldAnswer(answer);
    const auto gold = lexemesOf(goldText);
    if (gold.empty()) return {std::nullopt, "the row's answer holds no mathematics"};
    if (std::ssize(completion) > kLongestMathText) return Score::ofAnswer(false, "", tooLong("the completion"));
    const auto goldFormula = parseFormula(gold);
    const std::string expected = "expected " + inQuotes(goldText);

    const std::string givenText =
        finalAnswer(completion, goldFormula && isPlainNumber(*goldFormula) ? Expecting::Number : Expecting::Anything);
    auto given = lexemesOf(givenText);
    if (given.empty()) return Score::ofAnswer(false, "", "no final answer; " + expected);
    const std::string quoted = inQuotes(givenText);
    const auto wrong = [&](std::string reason) { return Score::ofAnswer(false, givenText, std::move(reason)); };
    if (spellingOf(gold) == spellingOf(given)) return Score::ofAnswer(true, givenText, quoted + " is right");
    if (!goldFormula) return wrong("got " + quoted + ", " + expected + ", which is compared as text");
    if (!parseFormula(given) && !goldFormula->unit) given = soleNumber(givenText);
    if (!parseFormula(given)) return wrong("cannot read " + quoted + "; " + expected);
    try {
        if (agreeInValue(gold, given)) return Score::ofAnswer(true, givenText, quoted + " is right");
    } catch (const OutOfSteps&) {
        return wrong(quoted + " takes too many steps to work out; " + expected);
    }
    return wrong("got " + quoted + ", " + expected);
}

}  // namespace cohort::math
