#include "reward/final_number.h"
#include "reward/reward_types.h"

namespace cohort {
namespace {

class MathReward : public SimpleReward {
public:
    explicit MathReward(const RewardSettings& settings) : name_(settings.name) {}

    void check(const Row& row, const DataSettings& data) const override { requireAnswerColumn(row, data, name_); }

private:
    Score scoreOne(const Completion& completion) const override {
        const FinalNumber gold = goldNumber(completion.row->answer.value_or(""));
        if (!gold.value) return {std::nullopt, "the row's answer is not a number"};
        const FinalNumber given = finalNumber(completion.text);
        if (given.text.empty()) return {0, "no final number; expected " + inQuotes(gold.text)};
        if (!given.value) {
            return {0, "no number stands alone at " + inQuotes(given.text) + "; expected " + inQuotes(gold.text)};
        }
        if (*given.value == *gold.value) return {1, inQuotes(given.text) + " is right"};
        return {0, "got " + inQuotes(given.text) + ", expected " + inQuotes(gold.text)};
    }

    std::string name_;
};

}  // namespace

std::unique_ptr<Reward> makeMathReward(const RewardSettings& settings, RewardHost& /*host*/,
                                       const std::stop_token& /*stop*/) {
    return std::make_unique<MathReward>(settings);
}

}  // namespace cohort
