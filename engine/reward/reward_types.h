#pragma once

#include "reward/reward.h"

namespace cohort {

/// 1 if the completion's final answer has the value of the answer's.
std::unique_ptr<Reward> makeMathReward(const RewardSettings& settings, RewardHost& host, const std::stop_token& stop);

/// 1 if the completion is the answer, white space around either aside.
std::unique_ptr<Reward> makeExactReward(const RewardSettings& settings, RewardHost& host, const std::stop_token& stop);

/// 1 if the completion matches a pattern.
std::unique_ptr<Reward> makeRegexReward(const RewardSettings& settings, RewardHost& host, const std::stop_token& stop);

/// Whatever a function written for TRL returns.
std::unique_ptr<Reward> makePythonReward(const RewardSettings& settings, RewardHost& host, const std::stop_token& stop);

}  // namespace cohort
