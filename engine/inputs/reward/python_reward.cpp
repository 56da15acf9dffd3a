#include "core/base/random.h"
#include "inputs/reward/logged_metrics.h"
#include "inputs/reward/python_worker.h"
#include "inputs/reward/reward_types.h"

namespace cohort {
namespace {

PythonWorker& workerFor(const RewardSettings& settings, RewardHost& host) {
    for (const auto& worker : host.pythonWorkers) {
        if (worker->serves(settings)) return *worker;
    }
    return *host.pythonWorkers.emplace_back(std::make_shared<PythonWorker>(settings, host));
}

class PythonReward : public Reward {
public:
    PythonReward(const RewardSettings& settings, RewardHost& host, const std::stop_token& stop)
        : settings_(settings), host_(host), worker_(workerFor(settings, host)) {
        const Json reply = worker_.send(
            {{"do", "describe"}, {"function", settings.function}, {"offers_environments", settings.offersEnvironments}},
            settings, stop);
        if (reply.contains("error")) {
            const auto likely = nearest(settings.function, reply.value("functions", std::vector<std::string>()));
            throw badInput(
                reply.at("where"), reply.at("error"),
                likely ? concat("set rewards.", settings.name, ".function (did you mean ", inQuotes(*likely), "?)")
                       : reply.at("hint").get<std::string>());
        }
        neededColumns_ = reply.at("columns").get<std::vector<std::string>>();
        needsAnswer_ = reply.at("needs_answer").get<bool>();
        readsEnvironments_ = reply.at("reads_environments").get<bool>();
    }

    void check(const Row& row, const DataSettings& data) const override {
        if (needsAnswer_ && !row.answer && !row.columns.contains(data.answerColumn)) {
            throw missingColumn(
                row, data.answerColumn,
                concat("set data.answer_column, which ", inQuotes(settings_.function), " gets as ground_truth"));
        }
        for (const auto& column : neededColumns_) {
            if (row.columns.contains(column)) continue;
            throw missingColumn(
                row, column,
                concat("the function ", inQuotes(settings_.function),
                       " takes an argument of that name: add the column or give the argument a default"));
        }
    }

    std::vector<Score> score(std::span<const Completion> completions, const RewardContext& context,
                             const std::stop_token& stop) override {
        std::vector<Score> scores;
        if (readsEnvironments_) {
            for (const Completion& completion : completions) scores.push_back(scoreFromEpisode(completion));
            return scores;
        }
        Json samples = Json::array();
        for (const auto& completion : completions) samples.push_back(pythonSample(completion));
        const Json reply = call({{"do", "score"},
                                 {"function", settings_.function},
                                 {"seed", callSeed(context)},
                                 {"trainer", context.trainerState()},
                                 {"samples", std::move(samples)}},
                                stop);

        logMetrics(reply.at("metrics"));
        for (const auto& entry : reply.at("scores")) {
            const Json& value = entry.at(0);
            scores.push_back(
                {value.is_null() ? std::nullopt : std::optional(value.get<double>()), entry.at(1).get<std::string>()});
        }
        return scores;
    }

    std::optional<EpisodeRewardCall> episodeCall(const RewardContext& context) const override {
        if (!readsEnvironments_) return std::nullopt;
        return EpisodeRewardCall{settings_.name,
                                 settings_.timeout,
                                 {{"file", originalFileOf(settings_).string()},
                                  {"modules", encodeModules(worker_.code())},
                                  {"function", settings_.function},
                                  {"trainer", context.trainerState()}}};
    }

    RewardCode code() const override { return worker_.code(); }
    std::string state() const override { return worker_.state(); }
    void setState(const std::string& state) override { worker_.setState(state); }

private:
    void logMetrics(const Json& metrics) {
        for (const auto& logged : metrics) {
            const auto name = logged.at(0).get<std::string>();
            host_.loggedMetrics[name].push_back(logged.at(1).get<double>());
            checkLoggedMetric(name, host_.loggedMetrics.size(), "rewards." + settings_.name);
        }
    }

    Score scoreFromEpisode(const Completion& completion) {
        if (completion.episode == nullptr) return {std::nullopt, "the completion is not an episode"};
        if (completion.episode->error) return {std::nullopt, "the episode failed"};
        const std::string where = "rewards." + settings_.name;
        const auto result = completion.episode->scores.find(settings_.name);
        if (result == completion.episode->scores.end()) {
            throw badInput(where, "it reads environments, which have ended, and the run has no score of this name",
                           "keep the name that the run used, or try the reward in a fork");
        }
        if (result->contains("error")) {
            host_.codeFailed = true;
            throw failure(where, result->at("error"), "correct the code");
        }
        logMetrics(result->at("metrics"));
        return {optionalNumber(result->at("value")), result->at("reason")};
    }

    Json call(const Json& request, const std::stop_token& stop) {
        try {
            Json reply = worker_.send(request, settings_, stop);
            if (reply.contains("error")) throw failure(reply.at("where"), reply.at("error"), reply.at("hint"));
            return reply;
        } catch (const Error&) {
            host_.codeFailed = true;
            throw;
        }
    }

    /// The seed depends on no earlier call, so the global random generators need no saved state.
    uint64_t callSeed(const RewardContext& context) const {
        auto key = RandomKey(host_.seed, Purpose::Reward)
                       .with(context.step)
                       .with(context.evaluation ? 1 : 0)
                       .with(context.batch);
        if (context.worker > 0) key = key.with("worker").with(context.worker);
        for (const char c : settings_.name) key = key.with(static_cast<unsigned char>(c));
        return key.bits(0);
    }

    RewardSettings settings_;
    RewardHost& host_;
    PythonWorker& worker_;
    std::vector<std::string> neededColumns_;
    bool needsAnswer_ = false;
    bool readsEnvironments_ = false;
};

}  // namespace

std::unique_ptr<Reward> makePythonReward(const RewardSettings& settings, RewardHost& host,
                                         const std::stop_token& stop) {
    return std::make_unique<PythonReward>(settings, host, stop);
}

}  // namespace cohort
