#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/json.h"

namespace cohort {

/// What happened in one sample's conversation with an environment.
struct EpisodeLog {
    std::string opening;  ///< The text that the environment joined to the prompt.
    /// Every message after the prompt, as Transformers has them. That of a tool that failed also has `error: true`.
    Json messages = Json::array();
    std::vector<std::optional<double>> turnRewards;  ///< One for each of the assistant's messages.
    std::optional<double> reward;                    ///< Their sum, plus any reward for the whole episode.
    /// By name, the results of the rewards that read the live environment: {value, reason, metrics}, or {error}.
    Json scores = Json::object();
    std::optional<std::string> error;  ///< Set if the environment failed.
};

}  // namespace cohort
