#include "core/base/sleep.h"
#include "inputs/environment/environment_types.h"
#include "inputs/environment/mcp_messages.h"
#include "inputs/environment/openenv_session.h"
#include "inputs/environment/turn_messages.h"

namespace cohort {
namespace {

constexpr const char* kOpenEnvName = "OpenEnv's protocol";
constexpr int kSessionsToProbe = 64;

/// How the model's turns become the server's actions.
struct ActionFormat {
    Json tools;             ///< Null for a game.
    bool isMcp = false;     ///< Otherwise there is one tool, whose arguments are the action.
    std::string textField;  ///< The field of a game's action.
};

bool hasErrorCode(const Json& reply, const char* code) {
    return reply.at("type") == "error" && reply.at("data").value("code", "") == code;
}

/// The server's message, with the reason for each field that it refused.
std::string openEnvErrorText(const Json& data) {
    std::string text = data.at("message");
    for (const Json& error : data.value("errors", Json::array())) {
        const Json place = error.value("loc", Json::array());
        const bool named = !place.empty() && place.front().is_string();
        text += concat("; ", named ? place.front().get<std::string>() + ": " : "", error.value("msg", ""));
    }
    return text;
}

/// The `data` of a reply that must not be an error.
Json openEnvData(const Json& reply) {
    if (reply.at("type") != "error") return reply.at("data");
    throw failure(kEnvironmentSection, "the OpenEnv server reported an error: " + openEnvErrorText(reply.at("data")),
                  "look for the cause in the server's log");
}

/// An observation's only field if that is text, or else its fields as JSON.
std::string observationText(const Json& data) {
    Json fields = data.at("observation");
    fields.erase("metadata");
    if (fields.empty()) return {};
    return fields.size() == 1 && fields.front().is_string() ? fields.front().get<std::string>() : dumpJson(fields);
}

class OpenEnvEpisode : public Episode {
public:
    OpenEnvEpisode(std::unique_ptr<OpenEnvSession> session, const ActionFormat& format, std::string text)
        : session_(std::move(session)), format_(format), start_{std::move(text), format.tools} {}

    const EpisodeStart& start() const override { return start_; }

    Observation step(const Json& message, const std::stop_token& stop) override {
        if (!session_) throw failure(kEnvironmentSection, "the episode has already ended", "open a new one");
        return readingReplies(kOpenEnvName, [&] {
            Observation observation;
            if (format_.tools.is_null()) {
                const Json data = openEnvData(act({{format_.textField, replyText(message)}}, observation, stop));
                observation.messages = gameMessages(observationText(data));
                return observation;
            }
            for (const RequestedCall& call : requestedCalls(message))
                observation.messages.push_back(callTool(call, observation, stop));
            return observation;
        });
    }

    std::optional<double> finish(const std::stop_token& /*stop*/) override {
        session_.reset();
        return std::nullopt;
    }

private:
    /// Returns the server's reply, and adds its reward and `done` to the turn's.
    Json act(const Json& action, Observation& turn, const std::stop_token& stop) {
        Json reply = session_->request({{"type", "step"}, {"data", action}}, stop);
        const Json& data = reply.at("data");
        const Json reward = data.value("reward", Json());
        if (!reward.is_null())
            turn.reward = turn.reward.value_or(0) + (reward.is_boolean() ? int{reward == true} : reward.get<double>());
        turn.done = data.value("done", false);
        return reply;
    }

    Json callTool(const RequestedCall& call, Observation& turn, const std::stop_token& stop) {
        if (!hasToolNamed(format_.tools, call.name)) return unknownToolMessage(call.name);
        if (turn.done) return toolErrorMessage(call.name, "The episode is over.");
        const Json mcpAction{{"type", "call_tool"}, {"tool_name", call.name}, {"arguments", call.arguments}};
        const Json reply = act(format_.isMcp ? mcpAction : call.arguments, turn, stop);
        if (hasErrorCode(reply, "VALIDATION_ERROR") || hasErrorCode(reply, "EXECUTION_ERROR"))
            return toolErrorMessage(call.name, openEnvErrorText(reply.at("data")));
        const Json data = openEnvData(reply);
        if (!format_.isMcp) return toolResultMessage(call.name, observationText(data));

        const Json& fields = data.at("observation");
        if (const Json error = fields.value("error", Json()); !error.is_null()) {
            if (error.at("error_type") != "timeout" && error.at("error_type") != "transport_error")
                return toolErrorMessage(call.name, error.at("message"));
            throw failure(kEnvironmentSection, "the OpenEnv server could not finish a call: " + openEnvErrorText(error),
                          "look for the cause in the server's log");
        }
        const Json& result = fields.at("result");
        if (result.contains("content")) return mcpResultMessage(call.name, result);
        return toolResultMessage(call.name, result.is_string() ? result.get<std::string>() : dumpJson(result));
    }

    std::unique_ptr<OpenEnvSession> session_;
    const ActionFormat& format_;
    EpisodeStart start_;
};

class OpenEnvEnvironment : public EpisodeSource {
public:
    OpenEnvEnvironment(const EnvironmentSettings& settings, const std::stop_token& stop)
        : address_(settings.url), timeout_(settings.timeout) {
        const Json schema = address_.fetchSchema(timeout_, stop);
        const Json state{{"type", "state"}};
        std::vector<std::unique_ptr<OpenEnvSession>> sessions;
        sessions.push_back(connect(state, stop).first);
        format_ = actionFormat(schema.at("action"), *sessions.front(), stop);
        // The protocol does not tell the limit, so open sessions until the server refuses one.
        while (std::ssize(sessions) < settings.maxConcurrent.value_or(kSessionsToProbe)) {
            auto session = std::make_unique<OpenEnvSession>(address_, thread_, timeout_);
            if (hasErrorCode(session->request(state, stop), "CAPACITY_REACHED")) break;
            sessions.push_back(std::move(session));
        }
        capacity_ = static_cast<int>(sessions.size());
    }

    bool usesTools() const override { return !format_.tools.is_null(); }
    std::string rewardName() const override { return "environment"; }
    std::optional<int> capacity() const override { return capacity_; }

    std::unique_ptr<Episode> open(const Row& row, int64_t seed, const std::stop_token& stop) override {
        Json arguments = row.columns.is_object() ? row.columns : Json::object();
        arguments.emplace("seed", seed);
        return readingReplies(kOpenEnvName, [&] {
            auto [session, reply] = connect({{"type", "reset"}, {"data", arguments}}, stop);
            return std::make_unique<OpenEnvEpisode>(std::move(session), format_, observationText(openEnvData(reply)));
        });
    }

private:
    /// Returns a new session and its reply to `first`. It waits while the server is full, since the server frees a
    /// session some time after its connection closes.
    std::pair<std::unique_ptr<OpenEnvSession>, Json> connect(const Json& first, const std::stop_token& stop) {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(timeout_);
        for (std::chrono::milliseconds delay(5);; delay = std::min(2 * delay, std::chrono::milliseconds(200))) {
            auto session = std::make_unique<OpenEnvSession>(address_, thread_, timeout_);
            Json reply = session->request(first, stop);
            if (hasErrorCode(reply, "FACTORY_ERROR") || hasErrorCode(reply, "SESSION_ERROR")) openEnvData(reply);
            if (!hasErrorCode(reply, "CAPACITY_REACHED")) return {std::move(session), std::move(reply)};
            if (std::chrono::steady_clock::now() > deadline) {
                throw failure(kEnvironmentSection,
                              concat("the OpenEnv server had no free session for ", formatNumber(timeout_), " s"),
                              "raise its max_concurrent_envs, or lower environment.max_concurrent");
            }
            sleepUnlessStopped(delay, stop);
        }
    }

    static ActionFormat actionFormat(Json action, OpenEnvSession& session, const std::stop_token& stop) {
        Json fields = action.value("properties", Json::object());
        fields.erase("metadata");
        if (fields.empty() || fields.contains("tool_name")) {
            const Json reply = session.request({{"type", "step"}, {"data", {{"type", "list_tools"}}}}, stop);
            Json tools;
            for (const Json& tool : reply.value(Json::json_pointer("/data/observation/tools"), Json::array()))
                tools.push_back(mcpToolSchema(tool));
            if (!tools.is_null()) return {tools, true};
        }
        if (fields.size() == 1 && fields.front().value("type", Json()) == "string" && !fields.front().contains("enum"))
            return {nullptr, false, fields.begin().key()};
        const std::string description = action.value("description", "Acts in the environment.");
        action.erase("description");
        action["properties"] = fields;
        return {Json::array({functionSchema("step", description, action)})};
    }

    OpenEnvAddress address_;
    double timeout_;
    ActionFormat format_;
    int capacity_ = 0;
    EventThread thread_;
};

}  // namespace

std::unique_ptr<EpisodeSource> openOpenEnvEnvironment(const EnvironmentSettings& settings,
                                                      const std::stop_token& stop) {
    return readingReplies(kOpenEnvName, [&] { return std::make_unique<OpenEnvEnvironment>(settings, stop); });
}

}  // namespace cohort
