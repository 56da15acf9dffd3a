#include "reward/reward_types.h"
#include "text/regex.h"

namespace cohort {
namespace {

class RegexReward : public SimpleReward {
public:
    explicit RegexReward(const RewardSettings& settings)
        : regex_(settings.pattern, "rewards." + settings.name + ".pattern"), whole_(settings.match == "full") {}

private:
    Score scoreOne(const Completion& completion) const override {
        const std::string_view text = completion.text;
        const auto match = whole_ ? regex_.fullMatch(text) : regex_.search(text);
        if (!match) return {0, "no match"};
        return {1, "matched " + inQuotes(text.substr(match->begin, match->end - match->begin))};
    }

    Regex regex_;
    bool whole_;
};

}  // namespace

std::unique_ptr<Reward> makeRegexReward(const RewardSettings& settings, RewardHost& /*host*/,
                                        const std::stop_token& /*stop*/) {
    return std::make_unique<RegexReward>(settings);
}

}  // namespace cohort
