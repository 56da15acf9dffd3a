#include "inputs/environment/environment_types.h"
#include "inputs/environment/shared_process.h"

// The client of python/fork_server.py, which gives each open episode a worker process of its own.

namespace cohort {
namespace {

constexpr EmbeddedModule kEpisodeModules[] = {
#include "episodes.inc"
};

class PythonEnvironment : public EpisodeSource {
public:
    PythonEnvironment(EnvironmentSettings settings, EnvironmentLog log, const std::stop_token& stop);

    bool usesTools() const override { return settings_.type == "python"; }
    std::string rewardName() const override { return rewardName_; }
    std::unique_ptr<Episode> open(const Row& row, int64_t seed, const std::stop_token& stop) override;

    RewardCode code() const override {
        const std::scoped_lock lock(codeMutex_);
        return code_;
    }

    double timeout() const { return settings_.timeout; }

    /// Returns the result of a request. An error in the user's code is thrown as an Error of this `kind`.
    Json call(RpcProcess& server, const std::string& method, const Json& params, double seconds, Error::Kind kind,
              const std::stop_token& stop);

private:
    std::shared_ptr<RpcProcess> startServer(const std::stop_token& stop);

    EnvironmentSettings settings_;
    EnvironmentLog log_;
    std::string rewardName_;
    bool preload_ = true;  ///< Whether the server imports the user's code once, before it forks the workers.
    mutable std::mutex codeMutex_;
    RewardCode code_;
    std::atomic<int64_t> nextEpisode_ = 0;
    SharedProcess server_;
};

class PythonEpisode : public Episode {
public:
    PythonEpisode(PythonEnvironment& source, std::shared_ptr<RpcProcess> server, int64_t number)
        : source_(source), server_(std::move(server)), number_(number) {}
    ~PythonEpisode() override { release(); }

    /// Takes a worker. A new one may have to import the user's code, so this has the time limit of loading.
    Json acquire(const std::string& method, const Json& params, Error::Kind kind, const std::stop_token& stop) {
        Json request = params;
        request["episode"] = number_;
        return source_.call(*server_, method, request, secondsToLoad(source_.timeout()), kind, stop);
    }

    void reset(const Json& row, int64_t seed, const std::stop_token& stop) {
        const Json reply = call("reset", {{"row", row}, {"seed", seed}}, stop);
        start_ = {reply.at("text"), reply.at("tools")};
    }

    const EpisodeStart& start() const override { return start_; }

    Observation step(const Json& message, const std::stop_token& stop) override {
        const Json reply = call("step", {{"message", message}}, stop);
        return {reply.at("messages"), optionalNumber(reply.at("reward")), reply.at("done")};
    }

    Json score(const EpisodeRewardCall& reward, const Completion& completion, const std::stop_token& stop) override {
        Json params = reward.request;
        params["sample"] = pythonSample(completion);
        return call("score", std::move(params), stop, reward.timeout).at("score");
    }

    std::optional<double> finish(const std::stop_token& stop) override {
        const Json reply = call("finish", Json::object(), stop);
        release();
        return optionalNumber(reply.at("reward"));
    }

private:
    Json call(const std::string& method, Json params, const std::stop_token& stop, std::optional<double> timeout = {}) {
        if (!server_) throw failure(kEnvironmentSection, "the episode has already ended", "open a new one");
        params["episode"] = number_;
        try {
            return source_.call(*server_, method, params, timeout.value_or(source_.timeout()), Error::Kind::Failed,
                                stop);
        } catch (...) {
            release();
            throw;
        }
    }

    /// An idle worker serves a later episode, and a busy one is killed.
    void release() {
        if (server_) std::exchange(server_, nullptr)->notify("release", {{"episode", number_}});
    }

    PythonEnvironment& source_;
    std::shared_ptr<RpcProcess> server_;
    int64_t number_;
    EpisodeStart start_;
};

PythonEnvironment::PythonEnvironment(EnvironmentSettings settings, EnvironmentLog log, const std::stop_token& stop)
    : settings_(std::move(settings)), log_(std::move(log)), code_(readRecordedCode(settings_.asRewardCode())) {
    PythonEpisode probe(*this, server_.get([&] { return startServer(stop); }, stop), nextEpisode_++);
    rewardName_ = probe.acquire("describe", Json::object(), Error::Kind::BadInput, stop).at("reward_name");
}

std::unique_ptr<Episode> PythonEnvironment::open(const Row& row, int64_t seed, const std::stop_token& stop) {
    const Json sent{{"prompt", row.prompt}, {"columns", row.columns}, {"types", row.pythonTypes}, {"where", row.where}};
    auto server = server_.get([&] { return startServer(stop); }, stop);
    auto episode = std::make_unique<PythonEpisode>(*this, std::move(server), nextEpisode_++);
    episode->acquire("prepare", {{"row", sent}}, Error::Kind::Failed, stop);
    episode->reset(sent, seed, stop);
    return episode;
}

Json PythonEnvironment::call(RpcProcess& server, const std::string& method, const Json& params, double seconds,
                             Error::Kind kind, const std::stop_token& stop) {
    Json result = server.request(method, params, "the environment's " + method, seconds, stop).at("result");
    if (result.contains("modules")) {
        const std::scoped_lock lock(codeMutex_);
        decodeModules(result.at("modules"), code_);
    }
    if (result.contains("oversized")) throw oversizedReply("the environment");
    if (!result.contains("error")) return result;
    throw Error(result.value("bad_input", false) ? Error::Kind::BadInput : kind, result.at("where"), result.at("error"),
                result.at("hint"));
}

std::shared_ptr<RpcProcess> PythonEnvironment::startServer(const std::stop_token& stop) {
    const RewardSettings python = settings_.asRewardCode();
    const RewardCode recorded = code();
    const auto start = [&] { return startPython(python, recorded, kEnvironmentSection, kEpisodeModules); };
    auto server = std::make_shared<RpcProcess>(inQuotes(python.python), start, log_);
    const Json settings{{"type", settings_.type},
                        {"file", python.file.empty() ? "" : originalFileOf(python).string()},
                        {"tools", settings_.tools},
                        {"factory", settings_.factory},
                        {"id", settings_.id},
                        {"modules", encodeModules(recorded)},
                        {"max_reply_bytes", kMaxReplyBytes}};
    try {
        const Json reply = call(*server, "load", {{"settings", settings}, {"preload", preload_}},
                                secondsToLoad(timeout()), Error::Kind::BadInput, stop);
        if (reply.at("can_fork")) return server;
    } catch (...) {
        server->kill(failure(kEnvironmentSection, "it could not be loaded"));
        throw;
    }
    if (log_) {
        log_(
            "Loading the environment starts a thread or leaves a file or connection open, so each concurrent episode "
            "loads it again. Set environment.max_concurrent if that takes too much memory.");
    }
    preload_ = false;
    server.reset();
    return startServer(stop);
}

}  // namespace

std::unique_ptr<EpisodeSource> openPythonEnvironment(const EnvironmentSettings& settings, EnvironmentLog log,
                                                     const std::stop_token& stop) {
    return std::make_unique<PythonEnvironment>(settings, std::move(log), stop);
}

}  // namespace cohort
