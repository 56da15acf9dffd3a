#include <QString>

#include "reward/reward_types.h"

namespace cohort {
namespace {

class ExactReward : public SimpleReward {
public:
    explicit ExactReward(const RewardSettings& settings) : name_(settings.name), ignoreCase_(settings.ignoreCase) {}

    void check(const Row& row, const DataSettings& data) const override { requireAnswerColumn(row, data, name_); }

private:
    Score scoreOne(const Completion& completion) const override {
        const auto& answer = completion.row->answer;
        if (!answer) return {std::nullopt, "the row has no answer"};
        const QString given = comparable(completion.text);
        const bool right = given == comparable(*answer);
        return Score::ofAnswer(right, given.toStdString(),
                               right ? "equals the answer" : "expected " + inQuotes(trimmed(*answer)));
    }

    QString comparable(const std::string& text) const {
        const QString bare = QString::fromStdString(text).trimmed();
        return ignoreCase_ ? bare.toCaseFolded() : bare;
    }

    std::string name_;
    bool ignoreCase_;
};

}  // namespace

std::unique_ptr<Reward> makeExactReward(const RewardSettings& settings, RewardHost& /*host*/,
                                        const std::stop_token& /*stop*/) {
    return std::make_unique<ExactReward>(settings);
}

}  // namespace cohort
