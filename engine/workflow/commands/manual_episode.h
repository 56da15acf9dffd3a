#pragma once

#include <memory>

#include "core/rollout/group.h"
#include "workflow/job/job_context.h"

namespace cohort {

/// An episode in which the user takes the model's turns. No weights are loaded. One thread may use it at a time.
class ManualEpisode {
public:
    struct Progress {
        std::string prompt;  ///< As the model would see it.
        Json tools;          ///< Their schemas, or null in a game.
        Sample sample;       ///< Its `episode` is always set. It has scores once the episode has ended.
        std::vector<std::string> rewardNames;
        std::string printed;  ///< What the user's code has printed so far.
        int maxTurns = 0;
        int64_t maxTokens = 0;
        bool ended = false;
    };

    /// Starts the environment, and an episode for a zero-based `row` of the training data.
    ManualEpisode(const command::Source& source, int64_t row, int64_t seed, const JobContext& context);
    ~ManualEpisode();
    ManualEpisode(const ManualEpisode&) = delete;
    ManualEpisode& operator=(const ManualEpisode&) = delete;

    Progress progress() const;

    /// Takes a turn. If it throws, the episode cannot go on.
    void takeTurn(const Json& message, const std::stop_token& stop);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

/// The assistant's message that calls `tool`. Throws bad input unless `arguments` is a JSON object.
Json toolCallMessage(const std::string& tool, const std::string& arguments);

}  // namespace cohort
