#include "workflow/setup/episode_runner.h"

#include "inputs/text/messages.h"

namespace cohort {
namespace {

/// For each worker. An open episode may take a thread and a process.
constexpr int kDefaultConcurrency = 256;

void addReward(EpisodeLog& log, std::optional<double> reward) {
    if (reward) log.reward = log.reward.value_or(0) + *reward;
}

}  // namespace

std::shared_ptr<EpisodeSource> openProjectEnvironment(Project& project, const JobContext& context) {
    EnvironmentSettings& settings = project.environment;
    if (!settings.exists()) return nullptr;
    context.activity("Starting the environment");
    std::shared_ptr<EpisodeSource> source = openEnvironment(
        settings, [&context](std::string text) { context.info(std::move(text)); }, context.stop);

    const std::string name = source->rewardName();
    std::vector<RewardSettings>& rewards = project.rewards;
    const bool isListed = std::ranges::count(rewards, "environment", &RewardSettings::type) > 0;
    if (name.empty() && (isListed || rewards.empty())) {
        throw badInput("rewards", "the environment gives no reward",
                       "list only other rewards, such as [{type: math}], or give its class a get_reward method");
    }
    if (name.empty() || isListed) return source;
    if (std::ranges::count(rewards, name, &RewardSettings::name) > 0)
        throw badInput("rewards", "the environment's reward is also named " + inQuotes(name), "rename the other one");
    rewards.push_back({.type = "environment", .name = name});
    return source;
}

void resolveConcurrency(Project& project, const EpisodeSource& source) {
    constexpr int kLargestSetting = 4096;
    const int workers = project.run.workers.value();
    std::optional<int>& setting = project.environment.maxConcurrent;
    const auto capacity = source.capacity();
    if (capacity && setting > capacity) {
        throw badInput("environment.max_concurrent", concat("the environment serves only ", *capacity, " at once"),
                       "raise its limit, or lower this setting");
    }
    setting = setting.value_or(capacity.value_or(std::min(kDefaultConcurrency * workers, kLargestSetting)));
    if (*setting < workers) {
        throw badInput("environment.max_concurrent",
                       concat("only ", *setting, " can be open at once, but there are ", workers, " workers"),
                       "allow at least one episode for each worker");
    }
}

int episodesPerWorker(const Project& project) {
    const std::optional<int>& total = project.environment.maxConcurrent;
    return total ? std::max(*total / project.run.workers.value_or(1), 1) : kDefaultConcurrency;
}

EpisodeRunner::EpisodeRunner(std::shared_ptr<EpisodeSource> source, const Project& project, const Tokenizer& tokenizer,
                             const Prompter& prompter, std::optional<int64_t> contextLimit)
    : source_(std::move(source)),
      settings_(project.environment),
      capacity_(episodesPerWorker(project)),
      maxTokens_(project.rollout.maxTokens),
      promptLimit_(PromptLimit::of(project, contextLimit)),
      prompter_(prompter),
      conversation_(tokenizer, prompter, source_->usesTools()) {}

EpisodeRunner::Opening EpisodeRunner::open(Row row, int64_t seed, const std::stop_token& stop) const {
    Opening opening{std::move(row), seed};
    const std::string& where = opening.row.where;
    try {
        opening.start = source_->open(opening.row, seed, stop)->start();
        const Json& given = opening.row.prompt;
        const Json prompt = given.is_array() ? standardMessages(given, where, "the prompt") : given;
        opening.prompt = prompter_.build(withOpeningText(prompt, opening.start.text), where, opening.start.tools);
        if (const int64_t tokens = std::ssize(opening.prompt.tokens); promptLimit_ && tokens > promptLimit_->tokens) {
            throw badInput(where,
                           concat("with the environment's tools and text, the prompt has ", tokens,
                                  " tokens, but the limit is ", promptLimit_->tokens, " (", promptLimit_->reason, ')'),
                           "allow longer prompts");
        }
    } catch (const Error& error) {
        rethrowUnlessSkipping();
        opening.failure = error;
        opening.prompt = prompter_.build(opening.row.prompt, where);
    }
    return opening;
}

Episodes::Response EpisodeRunner::respond(const Opening& opening, State& state, const Tokens& tokens,
                                          const std::stop_token& stop, const Json& message) const {
    try {
        if (Tokens appended = takeTurn(opening, state, tokens, message, stop); !appended.empty()) {
            state.turnStart = tokens.size() + appended.size();
            return {std::move(appended)};
        }
        for (const EpisodeRewardCall& reward : opening.rewards) {
            const std::string text = prompter_.decodeCompletion(std::span(tokens).subspan(state.turnStart));
            state.log.scores[reward.name] =
                state.episode->score(reward, {&opening.row, text, tokens, {}, &state.log}, stop);
        }
        addReward(state.log, state.episode->finish(stop));
    } catch (const Error& error) {
        rethrowUnlessSkipping();
        state.log.reward.reset();
        state.log.error = error.what();
    }
    state.episode.reset();
    return {{}, std::move(state.log)};
}

void EpisodeRunner::rethrowUnlessSkipping() const {
    if (settings_.onError == "skip") return;
    failed_ = true;
    throw;
}

Tokens EpisodeRunner::takeTurn(const Opening& opening, State& state, const Tokens& tokens, Json message,
                               const std::stop_token& stop) const {
    EpisodeLog& log = state.log;
    const auto turn = std::span(tokens).subspan(state.turnStart);
    Tokens before = opening.prompt.tokens;
    before.insert(before.end(), tokens.begin(), tokens.end() - std::ssize(turn));
    if (message.is_null()) message = conversation_.parseTurn(before, turn, opening.start.tools);
    log.opening = opening.start.text;
    log.messages.push_back(message);
    log.turnRewards.emplace_back();

    if (opening.failure) throw Error(*opening.failure);
    if (!state.episode) {
        state.episode = source_->open(opening.row, opening.seed, stop);
        if (state.episode->start() != opening.start) {
            throw failure(
                opening.row.where, "the environment started differently for two samples of one prompt",
                "make its start depend only on the row, its seed, and Python's and NumPy's global generators");
        }
    }
    const bool isLast = std::ssize(log.turnRewards) == settings_.maxTurns;
    if (source_->usesTools() && (isLast || !message.contains("tool_calls"))) return {};

    const Observation observation = state.episode->step(message, stop);
    log.turnRewards.back() = observation.reward;
    addReward(log, observation.reward);
    Tokens appended;
    if (!observation.done && !isLast) {
        appended = conversation_.continuation(turn, observation.messages);
        if (std::ssize(appended) > settings_.maxResultTokens) {
            throw failure(opening.row.where,
                          concat("the environment's response has ", appended.size(), " tokens, but the limit is ",
                                 settings_.maxResultTokens),
                          "shorten it, or raise environment.max_result_tokens");
        }
        // As in TRL, results that leave no room for another turn are dropped.
        if (std::ssize(tokens) + std::ssize(appended) >= maxTokens_) return {};
    }
    log.messages.insert(log.messages.end(), observation.messages.begin(), observation.messages.end());
    return appended;
}

}  // namespace cohort
