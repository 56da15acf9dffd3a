#include "base/random.h"
#include "reward/reward_set.h"
#include "support/testing.h"

namespace cohort {
namespace {

Score scoreWith(const RewardSettings& settings, const std::string& completion,
                const std::optional<std::string>& answer) {
    const Row row{.prompt = "?", .answer = answer};
    return RewardSet({settings}, 0, {}).score(std::vector<Completion>{{&row, completion}}, {}).at(0).at(0);
}

/// -1 stands for None.
double mathScore(const std::string& completion, const std::string& answer) {
    return scoreWith({.type = "math"}, completion, answer).value.value_or(-1);
}

using MathCases = std::initializer_list<std::pair<const char*, const char*>>;

void expectMath(double expected, MathCases cases) {
    for (const auto& [completion, answer] : cases) {
        QVERIFY2(mathScore(completion, answer) == expected, concat(completion, " against ", answer).c_str());
    }
}

}  // namespace

class BuiltinRewardsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void mathComparesByValue() {
        expectMath(1, {{"1,000", "1000"},
                       {"18.00", "18"},
                       {"\\boxed{\\frac{1}{2}}", "0.5"},
                       {"2/4", "\\dfrac12"},
                       {"It is .5.", "1/2"},
                       {"1{,}234{,}567", "1,234,567"},
                       {"0.001", "1e-3"},
                       {"007", "7"},
                       {"-0", "0"},
                       {"$1,200.50!", "1200.5"},
                       {"-\\frac{3}{4}", "-0.75"},
                       {"\\frac{-3}{-4}", "3/4"},
                       {"**34**.", "34"},
                       {"50%", "50"},
                       {"5kg", "+5"},
                       {"90^\\circ", "90"},
                       {"26 + 8 = 34", "34"},
                       {"x^2 = 9, so 3", "3"},
                       {"答案是34。", "34"}});
        expectMath(0, {{"0.333", "1/3"},
                       {"1/0", "0"},
                       {"", "1"},
                       {"none", "0"},
                       {"34, or 35", "34"},
                       {"1.5", "15"},
                       {"9007199254740993", "9007199254740992"},
                       {"1e99999999999999999999", "1"},
                       {"123456789012345678901234567891", "123456789012345678901234567890"}});
    }

    void mathTellsSignsFromSubtraction() {
        expectMath(1, {{"-3", "-3"},
                       {"4 - 7 = -3", "-3"},
                       {"x=−3", "-3"},
                       {"-$5", "-5"},
                       {"$-5$", "-5"},
                       {"31 - 7", "7"},
                       {"31-7", "7"},
                       {"\\text{so }-3", "-3"},
                       {"Step 1\n-3", "-3"}});
        expectMath(0,
                   {{"-3", "3"}, {"3", "-3"}, {"31 - 7", "-7"}, {"31-7", "-7"}, {"31 -7", "-7"}, {"COVID-19", "-19"}});
    }

    void mathPrefersMarkedAnswers() {
        expectMath(1, {{"\\boxed{3} no, \\boxed{4}. That took 2 tries", "4"},
                       {"<answer>4</answer> in 2 steps", "4"},
                       {"\\boxed{3} <answer>it is 4", "4"},
                       {"#### 18\nNext: 5", "18"},
                       {"18", "9 * 2 = <<9*2=18>>18\n#### 18"},
                       {"#### Step 2\nSo 34", "34"},
                       {"#### 2. Add\nSo 34", "34"},
                       {"\\boxed{x = 5}", "5"},
                       {"\\boxed{\\$5 \\text{ each}}", "5"},
                       {"8", "She has 5 and gains 3, which makes 8."}});
        expectMath(
            0, {{"\\boxed{3} or 4", "4"}, {"\\boxed{} 4", "4"}, {"4 \\boxed{4", "4"}, {"4 <answer></answer>", "4"}});
    }

    void mathNeverCallsAPieceOfAnExpressionRight() {
        expectMath(0, {{"\\boxed{3 or 5}", "5"},
                       {"\\boxed{(1, 2)}", "2"},
                       {"\\boxed{x + 1}", "1"},
                       {"\\boxed{x >= 3}", "3"},
                       {"\\boxed{x = 1, y = 3}", "3"},
                       {"\\boxed{5!}", "5"},
                       {"\\sqrt{2}", "2"},
                       {"sqrt(2)", "2"},
                       {"2\\pi", "2"},
                       {"2^3", "3"},
                       {"2**3", "3"},
                       {"2^{n+1}", "1"},
                       {"3^n", "3"},
                       {"2x", "2"},
                       {"x/2", "2"},
                       {"1/x", "1"},
                       {"\\frac{x}{2}", "2"},
                       {"\\frac{1}{x}", "1"},
                       {"2 1/2", "0.5"},
                       {"2\\frac{1}{2}", "0.5"},
                       {"12:30", "30"},
                       {"3,5", "5"},
                       {"1 000", "0"},
                       {"1/2/3", "3"},
                       {"x_2", "2"}});
    }

    void mathDoesNotApplyWithoutANumericAnswer() {
        expectMath(-1,
                   {{"2", "Paris"}, {"2", ""}, {"2", "\\sqrt{2}"}, {"2", "(1, 2)"}, {"1", "x + 1"}, {"3", "2 and 3"}});
        QVERIFY(!scoreWith({.type = "math"}, "2", std::nullopt).value);
    }

    void mathEndsOnTowersAndHugeInputs() {
        QCOMPARE(mathScore("5^{5^{5^{5^5}}}", "5"), 0);
        for (const std::string piece : {"9", "^{", "\\frac{", "\\boxed{", "1/", " ", "1,000", "-", "{1}"}) {
            std::string text;
            for (int i = 0; i < 20'000; ++i) text += piece;
            QCOMPARE(mathScore(text, "7"), 0);
        }
    }

    void mathAgreesWithIntegerArithmetic() {
        const RandomKey key(1, Purpose::Task);
        for (int i = 0; i < 300; ++i) {
            const auto draw = [&](int part, int64_t bound) { return key.with(i).below(part, bound); };
            const int64_t a = draw(0, 2'000'001) - 1'000'000;
            const int64_t b = draw(1, 1000) + 1;
            const int64_t scale = draw(2, 1000) + 1;
            const int64_t off = draw(3, 2);
            QCOMPARE(mathScore(concat("So \\frac{", a * scale + off, "}{", b * scale, "}."), concat(a, '/', b)),
                     off == 0 ? 1 : 0);
        }
    }

    void mathSurvivesRandomText() {
        const std::vector<std::string> pieces{"1",      "0",       "-",    ".",        ",",  "/",  "{",
                                              "}",      "(",       "^",    "e",        " ",  "=",  "$",
                                              "\\frac", "\\boxed", "####", "<answer>", "\\", "\n", "\xFF"};
        for (int i = 0; i < 2000; ++i) {
            const RandomKey key = RandomKey(2, Purpose::Task).with(i);
            std::string text;
            for (int j = 0; j < i % 12; ++j) text += pieces[key.below(j, std::ssize(pieces))];
            QCOMPARE(mathScore(text, "7"), 0);
            QVERIFY(mathScore("7", text) <= 0);
        }
    }

    void exactTrimsAndMayIgnoreCase() {
        QCOMPARE(scoreWith({.type = "exact"}, " Paris\n", "Paris ").value.value(), 1);
        QCOMPARE(scoreWith({.type = "exact"}, "paris", "Paris").value.value(), 0);
        QCOMPARE(scoreWith({.type = "exact"}, "18.0", "18").reason, std::string("expected \"18\""));
        QCOMPARE(scoreWith({.type = "exact", .ignoreCase = true}, "ÉCOLE", "école").value.value(), 1);
    }

    void regexSearchesOrMatchesTheWhole() {
        QCOMPARE(scoreWith({.type = "regex", .pattern = "\\d+"}, "a 12 b", {}).reason, std::string("matched \"12\""));
        QCOMPARE(scoreWith({.type = "regex", .pattern = "\\d+", .match = "full"}, "a 12 b", {}).value.value(), 0);
        QCOMPARE(scoreWith({.type = "regex", .pattern = "a|ab", .match = "full"}, "ab", {}).value.value(), 1);
        VERIFY_BAD_INPUT(scoreWith({.type = "regex", .pattern = "("}, "", {}), "rewards.regex.pattern");
    }

    void onlyRewardsThatReadTheAnswerNeedItsColumn() {
        Row row{.where = "a.jsonl:2", .columns = {{"prompt", "?"}, {"solution", "4"}}};
        RewardSet({{.type = "regex", .pattern = "a"}}, 0, {}).check(row, {});
        const RewardSet math({{.type = "math"}}, 0, {});
        VERIFY_BAD_INPUT(math.check(row, {}), "a.jsonl:2", "\"solution\"", "data.answer_column");
        row.columns["answer"] = Json::array({1, 2});
        VERIFY_BAD_INPUT(math.check(row, {}), "not text or a number");
        row.columns["answer"] = nullptr;
        math.check(row, {});
    }
};
COHORT_TEST(BuiltinRewardsTest)

}  // namespace cohort

#include "builtin_rewards_test.moc"
