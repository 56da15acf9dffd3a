#include "reward/reward_set.h"

#include <array>
#include <numeric>
#include <set>

#include "base/named.h"
#include "reward/reward_types.h"

namespace cohort {
namespace {

struct RewardType {
    std::string_view name;
    std::unique_ptr<Reward> (*make)(const RewardSettings&, RewardHost&, const std::stop_token&);
};

constexpr std::array kRewardTypes{
    RewardType{"math", makeMathReward},
    RewardType{"exact", makeExactReward},
    RewardType{"regex", makeRegexReward},
    RewardType{"format", makeFormatReward},
    RewardType{"tag_count", makeTagCountReward},
    RewardType{"length", makeLengthReward},
    RewardType{"cosine", makeCosineReward},
    RewardType{"soft_overlong", makeSoftOverlongReward},
    RewardType{"repetition", makeRepetitionReward},
    RewardType{"json", makeJsonReward},
    RewardType{"python", makePythonReward},
};

}  // namespace

std::vector<std::string> rewardTypes() {
    return namesOf(kRewardTypes);
}

RewardSet::RewardSet(std::vector<RewardSettings> settings, int64_t seed, std::function<void(std::string)> log,
                     const std::stop_token& stop)
    : settings_(std::move(settings)), host_(std::make_unique<RewardHost>()) {
    host_->seed = seed;
    host_->log = std::move(log);
    for (auto& reward : settings_) {
        if (reward.name.empty()) reward.name = defaultRewardName(reward);
        const auto& type = findNamed(kRewardTypes, reward.type, "rewards." + reward.name + ".type");
        rewards_.push_back(type.make(reward, *host_, stop));
    }
}

std::vector<std::string> RewardSet::names() const {
    return namesOf(settings_);
}

std::vector<double> RewardSet::weights() const {
    std::vector<double> result;
    result.reserve(settings_.size());
    for (const auto& reward : settings_) result.push_back(reward.weight);
    return result;
}

RewardNeeds RewardSet::needs() const {
    RewardNeeds all;
    for (const auto& reward : rewards_) {
        all.tokens = all.tokens || reward->needs().tokens;
        all.prompt = all.prompt || reward->needs().prompt;
    }
    return all;
}

void RewardSet::check(const Row& row, const DataSettings& data) const {
    for (const auto& reward : rewards_) reward->check(row, data);
}

std::vector<std::vector<Score>> RewardSet::score(std::span<const Completion> completions, const RewardContext& context,
                                                 const std::stop_token& stop) {
    if (completions.empty()) return {};
    std::vector<std::vector<Score>> scores(completions.size());
    for (const auto& reward : rewards_) {
        std::vector<Score> column = reward->score(completions, context, stop);
        for (size_t i = 0; i < scores.size(); ++i) scores[i].push_back(std::move(column.at(i)));
    }
    return scores;
}

Metrics RewardSet::takeMetrics() {
    Metrics means;
    for (const auto& [name, values] : host_->loggedMetrics) {
        means[name] = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    }
    host_->loggedMetrics.clear();
    return means;
}

std::vector<std::filesystem::path> RewardSet::sourceFiles() const {
    std::set<std::filesystem::path> files;
    for (const auto& reward : rewards_) {
        for (auto& file : reward->sourceFiles()) files.insert(std::move(file));
    }
    return {files.begin(), files.end()};
}

}  // namespace cohort
