#include "inputs/reward/reward_types.h"

namespace cohort {
namespace {

class EnvironmentReward : public SimpleReward {
    Score scoreOne(const Completion& completion) const override {
        if (completion.episode == nullptr) return {std::nullopt, "the completion is not an episode"};
        const size_t turns = completion.episode->turnRewards.size();
        return {completion.episode->reward, concat("after ", turns, turns == 1 ? " turn" : " turns")};
    }
};

}  // namespace

std::unique_ptr<Reward> makeEnvironmentReward(const RewardSettings& /*settings*/, RewardHost& /*host*/,
                                              const std::stop_token& /*stop*/) {
    return std::make_unique<EnvironmentReward>();
}

}  // namespace cohort
