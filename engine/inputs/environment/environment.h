#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "inputs/data/row.h"
#include "inputs/environment/environment_settings.h"
#include "inputs/reward/reward.h"

namespace cohort {

/// How an episode begins.
struct EpisodeStart {
    std::string text;  ///< It is joined to the end of the prompt's last message.
    Json tools;        ///< The schemas for the chat template, or null.

    bool operator==(const EpisodeStart&) const = default;
};

/// The environment's answer to one turn of the model.
struct Observation {
    /// One {role: "tool", name, content} for each call, in the calls' order, or a game's one {role: "user", content}.
    /// The message of a tool that raised an exception also has `error: true`.
    Json messages = Json::array();
    std::optional<double> reward;
    bool done = false;  ///< The model gets no further turn.
};

/// One sample's conversation with an environment. Calls block, and different episodes may be called concurrently from
/// any threads. A crash, a timeout or a dropped connection throws an Error; later episodes start afresh.
class Episode {
public:
    virtual ~Episode() = default;

    virtual const EpisodeStart& start() const = 0;

    /// `message` is the assistant's: {role, content}, with `tool_calls` as Transformers has them if it made any.
    virtual Observation step(const Json& message, const std::stop_token& stop) = 0;

    /// Calls a reward with this episode's object, and returns an entry of EpisodeLog::scores.
    virtual Json score(const EpisodeRewardCall& reward, const Completion& /*completion*/,
                       const std::stop_token& /*stop*/) {
        throw badInput("rewards." + reward.name, "this environment has no Python object", "use a factory");
    }

    /// Ends the episode, and returns the reward that it adds to those of its turns.
    virtual std::optional<double> finish(const std::stop_token& stop) = 0;
};

/// A project's environment. It may own child processes and connections, and is safe to use from several threads.
class EpisodeSource {
public:
    virtual ~EpisodeSource() = default;

    /// Whether the model acts through tool calls, so that a turn without one ends the episode. In a game, its whole
    /// reply is the action.
    virtual bool usesTools() const = 0;

    /// The name of the reward that episodes give, or empty if they give none.
    virtual std::string rewardName() const = 0;

    /// The most episodes that can be open at once, if the environment has a limit of its own.
    virtual std::optional<int> capacity() const { return std::nullopt; }

    /// Episodes with the same row and seed start alike, unless the environment ignores seeds. `seed` is below 2³¹.
    virtual std::unique_ptr<Episode> open(const Row& row, int64_t seed, const std::stop_token& stop) = 0;

    /// The user's modules that it has loaded.
    virtual RewardCode code() const { return {}; }
};

/// Loads the environment immediately, so that its errors appear before training. `log` receives what it prints, on
/// another thread. Episodes must be destroyed before their source.
std::unique_ptr<EpisodeSource> openEnvironment(const EnvironmentSettings& settings,
                                               std::function<void(std::string)> log, const std::stop_token& stop);

}  // namespace cohort
