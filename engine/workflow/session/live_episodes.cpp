#include "workflow/session/live_episodes.h"

#include "core/base/pause_point.h"

namespace cohort {

int64_t episodeSeed(const RandomKey& key, int64_t index) {
    return key.below(index, int64_t{1} << 31);
}

LiveEpisodes::LiveEpisodes(const EpisodeRunner& runner, std::span<Group> groups, std::vector<Problem> problems,
                           const std::stop_token& stop, const std::vector<EpisodeRewardCall>& rewards)
    : runner_(runner), stop_(stop) {
    while (openings_.size() < problems.size()) {
        std::vector<std::future<EpisodeRunner::Opening>> opening;
        for (size_t i = openings_.size(); i < problems.size() && std::ssize(opening) < runner.capacity(); ++i) {
            opening.push_back(std::async(std::launch::async, [&, i] {
                return runner.open(std::move(problems[i].row), problems[i].seed, stop);
            }));
        }
        for (auto& one : opening) openings_.push_back(one.get());
    }
    for (size_t i = 0; i < groups.size(); ++i) {
        openings_[i].rewards = rewards;
        groups[i].promptTokens = openings_[i].prompt.tokens;
        groups[i].prompt = openings_[i].prompt.text;
        groups[i].tools.clear();
        for (const Json& tool : openings_[i].start.tools) groups[i].tools.push_back(tool.at("function").at("name"));
    }
}

void LiveEpisodes::submit(size_t group, size_t index, const Sample& sample) {
    Running& running = running_[{group, index}];
    running.response = std::async(std::launch::async, [this, group, &running, tokens = sample.tokens] {
        return runner_.respond(openings_[group], running.state, tokens, cancel_.get_token());
    });
}

Episodes::Response LiveEpisodes::wait(size_t group, size_t index) {
    std::future<Response>& response = running_.at({group, index}).response;
    while (response.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) pauseOrStop(stop_);
    return response.get();
}

}  // namespace cohort
