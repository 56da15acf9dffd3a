#include "reward/math/checker.h"
#include "reward/reward_types.h"

namespace cohort {
namespace {

class MathReward : public SimpleReward {
public:
    explicit MathReward(const RewardSettings& settings) : name_(settings.name) {}

    void check(const Row& row, const DataSettings& data) const override { requireAnswerColumn(row, data, name_); }

private:
    Score scoreOne(const Completion& completion) const override {
        return math::checkAnswer(completion.text, completion.row->answer.value_or(""));
    }

    std::string name_;
};

}  // namespace

std::unique_ptr<Reward> makeMathReward(const RewardSettings& settings, RewardHost& /*host*/,
                                       const std::stop_token& /*stop*/) {
    return std::make_unique<MathReward>(settings);
}

}  // namespace cohort
