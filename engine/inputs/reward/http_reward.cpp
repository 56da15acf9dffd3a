#include <QString>

#include <algorithm>

#include "inputs/reward/reward_server.h"
#include "inputs/reward/reward_types.h"

namespace cohort {
namespace {

/// Builds the keyword arguments that TRL passes to a reward function.
Json serverRequest(std::span<const Completion> completions, const RewardContext& context) {
    Json request = Json::object();
    for (const Completion& completion : completions) {
        for (const auto& column : completion.row->columns.items()) {
            if (column.key() != "prompt" && column.key() != "completion") request[column.key()] = Json::array();
        }
    }
    for (auto column = request.begin(); column != request.end(); ++column) {
        for (const Completion& completion : completions) {
            const Json& cells = completion.row->columns;
            column->push_back(cells.contains(column.key()) ? cells.at(column.key()) : Json());
        }
    }
    for (const char* key : {"prompts", "completions", "completion_ids"}) request[key] = Json::array();
    for (const Completion& completion : completions) {
        const Json prompt = completion.prompt();
        const Json message{{"role", "assistant"}, {"content", completion.text}};
        request["prompts"].push_back(prompt);
        const Json messages = completion.episode != nullptr ? completion.episode->messages : Json::array({message});
        request["completions"].push_back(prompt.is_string() ? Json(completion.text) : messages);
        request["completion_ids"].push_back(completion.tokens);
    }
    request["trainer_state"] = context.trainerState();
    return request;
}

class HttpReward : public Reward {
public:
    explicit HttpReward(const RewardSettings& settings) : settings_(settings), server_(settings) {}

    std::vector<Score> score(std::span<const Completion> completions, const RewardContext& context,
                             const std::stop_token& stop) override {
        const size_t size = settings_.batchSize ? static_cast<size_t>(*settings_.batchSize) : completions.size();
        std::vector<Score> scores;
        for (size_t first = 0; first < completions.size(); first += size) {
            const auto batch = completions.subspan(first, std::min(size, completions.size() - first));
            try {
                const auto batchScores = scoresIn(server_.post(dumpJson(serverRequest(batch, context)), stop), batch);
                scores.insert(scores.end(), batchScores.begin(), batchScores.end());
            } catch (const Error& error) {
                if (!settings_.skipsFailures() || error.kind() == Error::Kind::BadInput) throw;
                scores.insert(scores.end(), batch.size(), {.reason = error.what(), .failed = true});
            }
        }
        return scores;
    }

private:
    Error badReply(const std::string& problem, const std::string& hint) const {
        return failure("rewards." + settings_.name, "the reward server " + problem, hint);
    }

    std::string shown(const std::string& text) const { return inQuotes(server_.withoutSecrets(text)); }

    Json parsed(const std::string& body) const {
        try {
            const Json reply = parseJson(body, "", "");
            return reply.is_array() ? Json{{"rewards", reply}} : reply;
        } catch (const Error& error) {
            // Python's json module writes NaN and Infinity, although they are not valid JSON.
            const bool notFinite = body.find("NaN") != std::string::npos ||
                                   body.find("Infinity") != std::string::npos ||
                                   std::string_view(error.what()).find("overflow") != std::string_view::npos;
            if (notFinite) throw badReply("sent a number that is not finite: " + shown(body), "send a number or null");
            throw badReply("sent " + shown(body) + ", which is not JSON", R"(reply with {"rewards": [...]})");
        }
    }

    /// If the reply omits an optional list, returns a list of nulls.
    Json listIn(const Json& reply, const char* key, size_t count) const {
        if (!reply.contains(key) || reply.at(key).is_null()) return Json::array_t(count);
        const Json& list = reply.at(key);
        const char* hint = "send a list with one for each completion";
        if (!list.is_array()) throw badReply(concat("sent ", shown(dumpJson(list)), " as its ", key), hint);
        if (list.size() != count)
            throw badReply(concat("sent ", list.size(), ' ', key, " for ", count, " completions"), hint);
        return list;
    }

    std::string noteOf(const Json& value) const {
        constexpr qsizetype kMaxReasonLength = 1000;
        const std::string text = server_.withoutSecrets(value.is_string() ? value.get<std::string>() : dumpJson(value));
        return QString::fromStdString(text).left(kMaxReasonLength).toStdString();
    }

    std::vector<Score> scoresIn(const std::string& body, std::span<const Completion> batch) const {
        const Json reply = parsed(body);
        if (!reply.contains("rewards") || reply.at("rewards").is_null()) {
            throw badReply("sent no rewards: " + shown(body), R"(reply with {"rewards": [...]})");
        }
        const Json rewards = listIn(reply, "rewards", batch.size());
        const Json reasons = listIn(reply, "reasons", batch.size());
        const Json errors = listIn(reply, "errors", batch.size());
        std::vector<Score> scores;
        const auto fail = [&](const std::string& problem, const std::string& hint) {
            if (!settings_.skipsFailures()) throw badReply(problem, hint);
            scores.push_back({.reason = badReply(problem, hint).what(), .failed = true});
        };
        for (size_t i = 0; i < batch.size(); ++i) {
            const Json& value = rewards[i];
            const std::string& row = batch[i].row->where;
            if (!errors[i].is_null() && dumpJson(errors[i]) != R"("")") {
                fail(concat("could not score a sample of ", row, ": ", noteOf(errors[i])), "");
            } else if (value.is_string() || value.is_structured()) {
                fail(concat("sent ", shown(noteOf(value)), " for ", row), "send a finite number or null");
            } else {
                scores.push_back(
                    {value.is_boolean() ? std::optional(value.get<bool>() ? 1.0 : 0.0) : optionalNumber(value),
                     reasons[i].is_null() ? "returned " + dumpJson(value) : noteOf(reasons[i])});
            }
        }
        return scores;
    }

    RewardSettings settings_;
    RewardServer server_;
};

}  // namespace

std::unique_ptr<Reward> makeHttpReward(const RewardSettings& settings, RewardHost& /*host*/,
                                       const std::stop_token& /*stop*/) {
    return std::make_unique<HttpReward>(settings);
}

}  // namespace cohort
