#pragma once

#include <future>
#include <map>
#include <span>

#include "core/base/random.h"
#include "workflow/setup/episode_runner.h"

namespace cohort {

/// The environment's seed for element `index` of a random stream.
int64_t episodeSeed(const RandomKey& key, int64_t index);

/// Responds to each turn on a thread of its own, while the sampler goes on with other samples.
class LiveEpisodes : public Episodes {
public:
    struct Problem {
        Row row;
        int64_t seed;
    };

    /// Replaces each group's prompt with the one that its episodes start from. `runner` must outlive it.
    LiveEpisodes(const EpisodeRunner& runner, std::span<Group> groups, std::vector<Problem> problems,
                 const std::stop_token& stop, const std::vector<EpisodeRewardCall>& rewards = {});
    ~LiveEpisodes() override { cancel_.request_stop(); }

    int64_t capacity() const override { return runner_.capacity(); }
    void submit(size_t group, size_t index, const Sample& sample) override;
    Response wait(size_t group, size_t index) override;

private:
    struct Running {
        EpisodeRunner::State state;
        std::future<Response> response;  ///< Declared last, so that its thread ends before the state is destroyed.
    };

    const EpisodeRunner& runner_;
    std::stop_token stop_;
    std::stop_source cancel_;
    std::vector<EpisodeRunner::Opening> openings_;
    std::map<std::pair<size_t, size_t>, Running> running_;
};

}  // namespace cohort
