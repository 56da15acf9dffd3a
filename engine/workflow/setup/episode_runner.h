#pragma once

#include <atomic>
#include <memory>

#include "core/rollout/episodes.h"
#include "inputs/environment/environment.h"
#include "inputs/text/conversation/conversation.h"
#include "inputs/text/prompter.h"
#include "records/project/project.h"
#include "workflow/setup/data/prompt_limit.h"

namespace cohort {

/// Opens the project's environment, or returns null if it has none. Adds the reward that episodes give to the project's
/// rewards, unless they list it.
std::shared_ptr<EpisodeSource> openProjectEnvironment(Project& project, const JobContext& context);

/// Resolves `environment.max_concurrent`, once the number of workers is known.
void resolveConcurrency(Project& project, const EpisodeSource& source);

/// The most episodes that one worker keeps open.
int episodesPerWorker(const Project& project);

/// Plays the environment's part for a model: turns sampled tokens into actions, and observations into tokens. It is
/// safe to use from several threads.
class EpisodeRunner {
public:
    /// What the episodes of a group have in common.
    struct Opening {
        Row row;
        int64_t seed = 0;
        EpisodeStart start;
        Prompt prompt;
        std::optional<Error> failure;  ///< Set only under `on_error: skip`.
        std::vector<EpisodeRewardCall> rewards;
    };

    /// One episode so far.
    struct State {
        std::unique_ptr<Episode> episode;  ///< It is opened when the first turn has been sampled.
        EpisodeLog log;
        size_t turnStart = 0;  ///< The index of the current turn's first token.
    };

    /// The tokenizer and the prompter must outlive it.
    EpisodeRunner(std::shared_ptr<EpisodeSource> source, const Project& project, const Tokenizer& tokenizer,
                  const Prompter& prompter, std::optional<int64_t> contextLimit);

    int64_t capacity() const { return capacity_; }

    /// Whether a failure of the environment has been thrown.
    bool failed() const { return failed_; }

    /// Starts an episode to learn its prompt, and closes it again.
    Opening open(Row row, int64_t seed, const std::stop_token& stop) const;

    /// Responds to the last turn of `tokens`, which are everything after the prompt. Unless the turn's `message`
    /// is given, it is parsed from them.
    Episodes::Response respond(const Opening& opening, State& state, const Tokens& tokens, const std::stop_token& stop,
                               const Json& message = {}) const;

private:
    /// Call this while handling a failure.
    void rethrowUnlessSkipping() const;

    /// Returns no tokens if the episode is over.
    Tokens takeTurn(const Opening& opening, State& state, const Tokens& tokens, Json message,
                    const std::stop_token& stop) const;

    std::shared_ptr<EpisodeSource> source_;
    EnvironmentSettings settings_;
    int64_t capacity_;
    int64_t maxTokens_;
    std::optional<PromptLimit> promptLimit_;
    const Prompter& prompter_;
    Conversation conversation_;
    mutable std::atomic<bool> failed_ = false;
};

}  // namespace cohort
