#include "core/rollout/episode_json.h"

#include "core/base/checked_json.h"

namespace cohort {

Json episodeJson(const Sample& sample) {
    const EpisodeLog& log = sample.episode.value();
    Json json = {{"mask", sample.mask},
                 {"messages", log.messages},
                 {"turn_rewards", Json::array()},
                 {"episode_reward", numberOrNull(log.reward)}};
    for (const std::optional<double>& reward : log.turnRewards) json["turn_rewards"].push_back(numberOrNull(reward));
    if (!log.opening.empty()) json["opening"] = log.opening;
    if (!log.scores.empty()) json["episode_scores"] = log.scores;
    if (log.error) json["episode_error"] = *log.error;
    return json;
}

void readEpisode(const Json& json, Sample& sample) {
    if (!json.contains("mask")) return;
    const auto require = [](bool holds, const char* problem) {
        if (!holds) throw Json::other_error::create(0, problem, nullptr);
    };
    for (const Json& value : json.at("mask")) sample.mask.push_back(static_cast<uint8_t>(integerInRange(value, 0, 1)));
    require(sample.mask.size() == sample.tokens.size() && !sample.mask.empty() && sample.mask.front() == 1 &&
                sample.mask.back() == 1,
            "the mask does not fit the tokens");

    EpisodeLog& log = sample.episode.emplace();
    for (const Json& message : json.at("messages")) {
        require(message.at("role").is_string() && message.contains("content") &&
                    message.value("name", Json("")).is_string(),
                "a message is malformed");
        log.messages.push_back(message);
    }
    for (const Json& reward : json.at("turn_rewards")) log.turnRewards.push_back(optionalNumber(reward));
    log.reward = optionalNumber(json.at("episode_reward"));
    log.opening = json.value("opening", "");
    log.scores = json.value("episode_scores", Json::object());
    require(log.scores.is_object() && std::ranges::all_of(log.scores, &Json::is_object), "a score is malformed");
    if (json.contains("episode_error")) log.error = json.at("episode_error").get<std::string>();
}

}  // namespace cohort
