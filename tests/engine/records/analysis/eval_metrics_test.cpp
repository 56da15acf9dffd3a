#include <bit>
#include <cmath>
#include <set>

#include "core/base/random.h"
#include "records/analysis/eval_report.h"
#include "records/analysis/signal_report.h"
#include "support/testing.h"

namespace cohort::testing {

class EvalMetricsTest : public QObject {
    Q_OBJECT

    static constexpr double kZ = 1.959963984540054;

    /// Each character is one sample: a letter is a right answer, `.` a wrong one, `!` a failed reward, `?` no value,
    /// and `~` a reward that does not judge correctness.
    static std::vector<Sample> samplesFrom(std::string_view marks) {
        std::vector<Sample> samples;
        for (const char mark : marks) {
            Score score = Score::ofAnswer(std::isalpha(mark) != 0, {mark}, "");
            if (mark == '!') score = {.failed = true};
            if (mark == '?') score = {};
            if (mark == '~') score = {.value = 0.5};
            samples.push_back({.tokens = {mark, static_cast<TokenId>(samples.size())},
                               .finish = FinishReason::Stop,
                               .scores = {score},
                               .reward = score.value});
        }
        return samples;
    }

    static std::vector<PromptResult> resultsFrom(std::initializer_list<std::string_view> prompts) {
        std::vector<PromptResult> results;
        for (const auto marks : prompts)
            results.push_back({0, 5, {}, CompletionStats::of(samplesFrom(marks)), concat(results.size())});
        return results;
    }

private Q_SLOTS:
    void metricsEqualTheMeanOverEverySubset() {
        const RandomKey key(1, Purpose::Task);
        for (uint64_t trial = 0; trial < 60; ++trial) {
            const auto n = static_cast<int>(1 + key.below(trial, 9));
            const auto k = static_cast<int>(1 + key.with("k").below(trial, n));
            std::string marks;
            for (int i = 0; i < n; ++i) marks += "abc..."[key.with(trial).below(i, 6)];
            double subsets = 0;
            double passed = 0;
            double distinct = 0;
            for (unsigned chosen = 0; chosen < 1U << n; ++chosen) {
                if (std::popcount(chosen) != k) continue;
                std::set<char> right;
                for (int i = 0; i < n; ++i) {
                    if ((chosen >> i & 1U) != 0 && marks[i] != '.') right.insert(marks[i]);
                }
                subsets += 1;
                passed += right.empty() ? 0 : 1;
                distinct += static_cast<double>(right.size());
            }
            const EvalReport report{.metrics = computeEvalMetrics(resultsFrom({marks}), nullptr, n, {k}, {})};
            QVERIFY(std::abs(report.find(concat("pass@", k))->estimate.value - passed / subsets) < 1e-12);
            QVERIFY(std::abs(report.find(concat("distinct@", k))->estimate.value - distinct / subsets) < 1e-12);
            QVERIFY(std::abs(report.find(concat("coverage@", k))->estimate.value - distinct / subsets / 5) < 1e-12);
        }
        QCOMPARE(passAtK(60'000, 1, 30'000), 0.5);
    }

    void samplesWithoutAScoreAreLeftOutAndCounted() {
        const auto before = resultsFrom({"....", "a...", "aaaa"});
        const auto after = resultsFrom({"a.!?", "aab~", "!!!!"});
        const EvalReport report{
            .step = 1, .prompts = 3, .metrics = computeEvalMetrics(after, &before, 4, {1, 3, 4}, {"only"})};
        QVERIFY(leftOutOf(after) == (LeftOut{5, 1, 1}));
        const EvalMetric& mean = *report.find("mean@4");
        QCOMPARE(mean.prompts, 2);
        QCOMPARE(mean.estimate.value, 0.75);
        QCOMPARE(mean.before->value, 0.125);  // The third prompt is missing from both sides.
        QCOMPARE(mean.change->value, 0.625);
        QCOMPARE(report.find("distinct@3")->estimate.value, 2.0);
        QVERIFY(report.find("pass@4") == nullptr);
        QCOMPARE(report.find("mean_reward")->estimate.value, (0.5 + 3.5 / 4) / 2);
        QCOMPARE(report.find("mean_reward/only")->before->value, 0.125);
        QVERIFY(join(report.table()).find("over 2 prompts") != std::string::npos);
    }

    void theNumberOfAnswersComesFromASpec() {
        QCOMPARE(possibleAnswersOf(R"({"target": 9, "num_completions": 4})"), 4);
        for (const char* other : {"7", "num_completions", R"(["num_completions"])", R"({"num_completions": "x"})",
                                  R"({"num_completions": -2})"}) {
            QCOMPARE(possibleAnswersOf(other), 0);
        }
    }

    void intervalsMeetTheirDefinitions() {
        for (const int right : {0, 1, 7, 19, 20}) {
            std::vector<double> values(20);
            std::fill_n(values.begin(), right, 1);
            const Estimate share = estimateShare(values);
            // Wilson's limits are the roots of the score test.
            for (const double p : {share.low, share.high}) {
                QVERIFY(std::abs(std::pow(right / 20.0 - p, 2) - kZ * kZ * p * (1 - p) / 20) < 1e-12);
            }
            QVERIFY(share.high - share.low > 0.1);
        }

        // Bonett and Price, from the counts: of 50 prompts, 9 gained and 2 lost.
        std::vector<double> changes(50);
        std::fill_n(std::fill_n(changes.begin(), 9, 1), 2, -1);
        const double gained = 10.0 / 52;
        const double lost = 3.0 / 52;
        const double half = kZ * std::sqrt((gained + lost - std::pow(gained - lost, 2)) / 52);
        QCOMPARE(estimateShareChange(changes).low, gained - lost - half);
        QCOMPARE(estimateShareChange(changes).high, gained - lost + half);

        // One 1 among n - 1 zeros has a mean and a standard error of 1/n. The percentiles are mpmath's.
        for (const auto& [n, t] : std::map<int, double>{{2, 12.7062}, {6, 2.5706}, {9, 2.3060}, {31, 2.0423}}) {
            std::vector<double> values(n);
            values[0] = 1;
            QVERIFY(std::abs(estimateMean(values).high * n - 1 - t) < 2e-4);
        }
        QVERIFY(dumpJson(estimateJson(estimateMean(std::vector{3.0}))).ends_with(R"("high":null})"));
    }

    /// A prompt's chance of a right sample is u^power for a uniform u, so the true mean is 1 / (power + 1).
    void intervalsCoverTheTruth() {
        constexpr int kTrials = 1000;
        double minCoverage = 1;
        for (const int prompts : {20, 100}) {
            for (const int samples : {1, 8}) {
                for (const double power : {0.1, 1.0, 9.0, 49.0}) {
                    const RandomKey key = RandomKey(prompts, Purpose::Task).with(samples).with(concat(power));
                    double shares = 0;
                    double changes = 0;
                    for (int trial = 0; trial < kTrials; ++trial) {
                        std::vector<double> before(prompts);
                        std::vector<double> change(prompts);
                        for (int i = 0; i < prompts; ++i) {
                            const RandomKey inputs = key.with(trial).with(i);
                            const double chance = std::pow(inputs.uniform(0), power);
                            for (int s = 1; s <= samples; ++s) {
                                const double was = inputs.uniform(s) < chance ? 1 : 0;
                                before[i] += was / samples;
                                change[i] += ((inputs.uniform(s) < std::sqrt(chance) ? 1 : 0) - was) / samples;
                            }
                        }
                        const auto holds = [](const Estimate& e, double truth) {
                            return e.low <= truth && truth <= e.high;
                        };
                        shares += holds(estimateShare(before), 1 / (power + 1)) ? 1 : 0;
                        changes += holds(estimateShareChange(change), 1 / (power / 2 + 1) - 1 / (power + 1)) ? 1 : 0;
                    }
                    minCoverage = std::min({minCoverage, shares / kTrials, changes / kTrials});
                    const std::string found = concat(prompts, ' ', samples, ' ', power, ": ", shares, ' ', changes);
                    QVERIFY2(minCoverage >= 0.92, found.c_str());
                    if (prompts == 100 && power == 1) QVERIFY2(shares < 975, found.c_str());
                }
            }
        }
        qInfo("the least coverage is %g", minCoverage);
    }

    void lowSignalGetsTheRemedyForItsCause() {
        const auto reportOf = [](std::initializer_list<std::string_view> groups, bool cutOff = false,
                                 bool mask = false) {
            SignalReport report;
            for (const auto marks : groups) {
                Group group{.samples = samplesFrom(marks)};
                for (Sample& sample : group.samples) sample.finish = cutOff ? FinishReason::Length : FinishReason::Stop;
                report.add(group, mask);
            }
            return report;
        };
        const SignalReport mixed = reportOf({"a.", "aa", "..", "a!"});
        QCOMPARE((std::vector{mixed.withSignal, mixed.allRight, mixed.allWrong, mixed.leftOut}),
                 (std::vector<int64_t>{1, 2, 1, 1}));
        QVERIFY(mixed.remedy().empty());
        QVERIFY(reportOf({"a."}, true).remedy().empty());
        for (const auto& [report, words] :
             std::vector<std::pair<SignalReport, std::string>>{{reportOf({"aa", "bb", ".."}), "harder"},
                                                               {reportOf({"..", "..", "aa"}), "easier"},
                                                               {reportOf({".."}, true), "rollout.max_tokens"},
                                                               {reportOf({"a."}, true, true), "rollout.max_tokens"},
                                                               {reportOf({"!?"}), "no reward"},
                                                               {reportOf({"~~"}), "finer"}}) {
            QVERIFY2(report.remedy().find(words) != std::string::npos, words.c_str());
        }

        // Most samples are cut off, but those that finish are wrong too.
        SignalReport rambling = reportOf({"..........", ".........."}, true);
        QVERIFY(rambling.remedy().find("rollout.max_tokens") != std::string::npos);
        Group finished{.samples = samplesFrom("........")};
        for (Sample& sample : finished.samples) sample.finish = FinishReason::Stop;
        rambling.add(finished, false);
        QVERIFY(rambling.remedy().find("seldom finds a right answer") != std::string::npos);
    }
};

COHORT_TEST(EvalMetricsTest)

}  // namespace cohort::testing

#include "eval_metrics_test.moc"
