#include "base/json.h"
#include "objective/advantages.h"
#include "objective/loss.h"
#include "support/tensor_testing.h"

namespace cohort::testing {

class ObjectiveTest : public QObject {
    Q_OBJECT

    static Json cases() { return readJsonFile(COHORT_SOURCE_DIR "/tests/objective/cases.json"); }

    static std::vector<float> joined(const Json& rows) {
        std::vector<float> all;
        for (const Json& row : rows) all.insert(all.end(), row.begin(), row.end());
        return all;
    }

    static Tensor advantagesOf(const std::vector<GroupRewards>& groups, const std::string& scale = "group") {
        std::vector<double> all;
        for (const auto& group : advantages(groups, {.scaleRewards = scale}))
            all.insert(all.end(), group.begin(), group.end());
        return toTensor(all);
    }

private Q_SLOTS:
    void advantagesMatchTheWorkedCases() {
        const Json all = cases();
        const auto grouped = [&](const std::vector<std::string>& columns, const std::vector<double>& weights) {
            std::vector<GroupRewards> groups(3);
            for (size_t i = 0; i < 12; ++i) {
                std::vector<Score> scores(columns.size());
                for (size_t k = 0; k < columns.size(); ++k)
                    scores[k].value = optionalNumber(all["inputs"][columns[k]][i]);
                groups[i / 4].push_back(weightedReward(scores, weights));
            }
            return groups;
        };
        const auto expected = [&](const char* name) {
            return toTensor(all["advantage_cases"].at(name).get<std::vector<double>>());
        };
        for (const char* scale : {"group", "batch", "none"})
            VERIFY_CLOSE(advantagesOf(grouped({"rewards"}, {1}), scale), expected(scale), 1e-12);
        VERIFY_CLOSE(advantagesOf(grouped({"rewards_with_none"}, {1})), expected("rewards_with_none/group"), 1e-12);
        VERIFY_CLOSE(advantagesOf(grouped({"rewards", "rewards_second"}, {1, 0.5})),
                     expected("two_rewards_w_1_0.5/sum_then_normalize"), 1e-12);
    }

    void lossesMatchTheWorkedCases() {
        const Json all = cases();
        const Json& in = all["inputs"];
        QCOMPARE(all["loss_cases"].size(), 7U);
        for (const Json& worked : all["loss_cases"]) {
            const Json& config = worked["config"];
            LossInput input{joined(in["logp"]),
                            joined(in[config.value("on_policy", false) ? "logp" : "old_logp"]),
                            joined(in["ref_logp"]),
                            {},
                            worked["advantages"]};
            for (const Json& row : in["logp"]) input.lengths.push_back(std::ssize(row));
            const ObjectiveSettings settings{.lossType = config["loss_type"],
                                             .beta = config.value("beta", 0.0),
                                             .biasCorrectedKl = config.value("use_bias_correction_kl", false),
                                             .epsilonHigh = optionalNumber(config.value("epsilon_high", Json()))};
            const Loss loss =
                computeLoss(input, {12, std::ssize(input.logprobs), in["max_completion_length"]}, settings);
            QVERIFY2(std::abs(loss.value - worked["loss"].get<double>()) < 1e-7, worked["name"].dump().c_str());
            VERIFY_CLOSE(toTensor(loss.gradient), toTensor(joined(worked["dloss_dlogp"])), 1e-5);
        }
    }

    void equalRewardsGiveExactlyNoAdvantage() {
        QCOMPARE(toVector<double>(advantagesOf({{0.1, 0.1, 0.1}})), std::vector<double>(3));
        for (int trial = 0; trial < 200; ++trial) {
            const GroupRewards group(2 + trial % 30, RandomKey(trial, Purpose::Task).uniform(0) * 1e3);
            QVERIFY(!advantagesOf({group}).any().item<bool>());
        }
    }

    void oneOutlierGivesBoundedAdvantages() {
        // No value can lie further than (n - 1) / √n sample deviations from the mean.
        const Tensor values = advantagesOf({{0.35, 0.35, 0.35, 0.35, 0.35, 0.35, 0.35, 0}});
        QVERIFY(values.abs().max().item<double>() <= 7 / std::sqrt(8.0));
        QVERIFY(values[7].item<double>() < -2.4);
    }

    void aMissingRewardIsNotZero() {
        QCOMPARE(toVector<double>(advantagesOf({{1, std::nullopt, 1, 1}})), std::vector<double>(4));
    }

    void aHugeRatioOnATokenThatDoesNotCountIsHarmless() {
        for (const float logRatio : {100.0F, 1000.0F}) {
            const Loss loss = computeLoss({{0, -1}, {-logRatio, -1}, {}, {1, 1}, {0, 1}}, {2, 2, 1}, {});
            QCOMPARE(loss.value, -0.5);
            QCOMPARE(loss.gradient, (std::vector<float>{0, -0.5}));
        }
    }
};

COHORT_TEST(ObjectiveTest)

}  // namespace cohort::testing

#include "objective_test.moc"
