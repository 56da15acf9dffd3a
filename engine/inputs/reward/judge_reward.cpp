#include <QString>

#include <mutex>

#include "core/base/random.h"
#include "core/base/sleep.h"
#include "inputs/data/column_names.h"
#include "inputs/data/parallel.h"
#include "inputs/reward/judge_messages.h"
#include "inputs/reward/reward_server.h"
#include "inputs/reward/reward_types.h"
#include "inputs/text/jinja/template.h"

namespace cohort {
namespace {

class JudgeReward : public Reward {
public:
    JudgeReward(const RewardSettings& settings, RewardHost& host)
        : settings_(settings),
          where_("rewards." + settings.name),
          host_(host),
          rubric_(settings.rubric.value_or(""), where_ + ".rubric", jinja::Undefined::Strict),
          server_(settings, "/chat/completions") {
        if (trimmed(settings.rubric.value_or("")).empty())
            throw badInput(where_ + ".rubric", "it is empty", "say what makes a reply good");
        if (settings.mode == "rank" && settings.correctness == true)
            throw badInput(where_ + ".correctness", "a ranking does not say which samples are right", "leave it out");
    }

    void check(const Row& row, const DataSettings& /*data*/) const override { rubricFor(row); }

    std::vector<Score> score(std::span<const Completion> completions, const RewardContext& context,
                             const std::stop_token& stop) override {
        std::vector<Score> scores(completions.size(), {std::nullopt, "there is nothing to judge it against"});
        const std::vector<Request> requests = divide(completions, context);
        promptTokens_ = completionTokens_ = 0;
        forEachIndex(
            0, std::ssize(requests), settings_.concurrency, stop,
            [&](int64_t index) {
                const Request& request = requests[index];
                std::vector<Score> verdict;
                try {
                    verdict = ask(request, stop);
                } catch (const Error& error) {
                    if (!settings_.skipsFailures() || error.kind() == Error::Kind::BadInput) throw;
                    verdict.assign(request.size(), {.reason = error.what(), .failed = true});
                }
                for (size_t i = 0; i < request.size(); ++i) scores[request[i] - completions.data()] = verdict[i];
            },
            /*block=*/1);
        host_.loggedMetrics[settings_.name + "/prompt_tokens"].push_back(promptTokens_);
        host_.loggedMetrics[settings_.name + "/completion_tokens"].push_back(completionTokens_);
        return scores;
    }

private:
    /// The completions that one request shows, in the order in which it shows them.
    using Request = std::vector<const Completion*>;

    std::vector<Request> divide(std::span<const Completion> completions, const RewardContext& context) const {
        const bool ranks = settings_.mode == "rank";
        std::vector<Request> requests;
        for (const Completion& completion : completions) {
            if (completion.episode != nullptr && completion.episode->error) continue;
            if (!ranks || requests.empty() || requests.back().front()->row != completion.row) requests.emplace_back();
            requests.back().push_back(&completion);
        }
        if (!ranks) return requests;
        std::erase_if(requests, [](const Request& request) { return request.size() == 1; });
        // Judges favour some positions, which must not always fall to the same sample.
        const RandomKey key =
            RandomKey(host_.seed, Purpose::Reward).with("judge").with(context.step).with(context.batch);
        for (Request& request : requests) {
            const Request inOrder = std::exchange(request, {});
            for (const int64_t i : key.with(inOrder.front()->row->index).permutation(std::ssize(inOrder)))
                request.push_back(inOrder[i]);
        }
        return requests;
    }

    std::string rubricFor(const Row& row) const {
        Json variables{{"row", row.columns}};
        for (const std::string& name : rubric_.inputs()) {
            if (name == "row") continue;
            const auto column = findColumn(row.columns, name);
            if (!column) {
                throw missingColumn(
                    row, name,
                    concat("correct ", where_, ".rubric; the judge is shown the prompt and the reply without it"));
            }
            const Json cell = row.asWritten(*column);
            variables[name] = cell.is_null() ? Json("") : cell;
        }
        return rubric_.render(variables, "");
    }

    void waitForRateLimit(const std::stop_token& stop) {
        if (!settings_.requestsPerMinute) return;
        std::unique_lock lock(mutex_);
        const auto now = std::chrono::steady_clock::now();
        const auto start = std::max(now, nextRequest_);
        nextRequest_ = start + std::chrono::microseconds(60'000'000 / *settings_.requestsPerMinute);
        lock.unlock();
        sleepUnlessStopped(std::chrono::ceil<std::chrono::milliseconds>(start - now), stop);
    }

    std::vector<Score> ask(const Request& request, const std::stop_token& stop) {
        Json body{{"model", settings_.model}, {"temperature", 0}};
        body.update(judgeRequest(rubricFor(*request.front()->row), request));
        body.merge_patch(settings_.parameters);
        waitForRateLimit(stop);
        const std::string text = server_.withoutSecrets(server_.post(dumpJson(body), stop));

        std::string message = text;
        try {
            const Json reply = parseJson(text, "", "");
            countUsage(reply.value("usage", Json()));
            if (reply.at("choices").at(0).value("finish_reason", Json()) == "length")
                throw badInput("", concat("it was cut off; raise max_tokens in ", where_, ".parameters"));
            message = reply.at("choices").at(0).at("message").at("content");
            std::vector<Score> scores = readVerdict(message, request.size());
            constexpr qsizetype kMaxReasonLength = 2000;
            for (Score& score : scores)
                score.reason = QString::fromStdString(score.reason).left(kMaxReasonLength).toStdString();
            return scores;
        } catch (const Json::exception&) {
            throw failure(where_, "the judge sent no message: " + inQuotes(text),
                          concat("check that ", where_, ".url is an OpenAI-compatible server"));
        } catch (const Error& error) {
            throw failure(where_,
                          concat("the judge's reply about ", request.front()->row->where, " cannot be read (",
                                 error.what(), "): ", inQuotes(message)),
                          concat("use a stronger judge, or set ", where_, ".on_error to skip"));
        }
    }

    void countUsage(const Json& usage) {
        if (!usage.is_object()) return;
        const std::scoped_lock lock(mutex_);
        promptTokens_ += optionalNumber(usage.value("prompt_tokens", Json())).value_or(0);
        completionTokens_ += optionalNumber(usage.value("completion_tokens", Json())).value_or(0);
    }

    RewardSettings settings_;
    std::string where_;
    RewardHost& host_;
    jinja::Template rubric_;
    RewardServer server_;
    std::mutex mutex_;
    std::chrono::steady_clock::time_point nextRequest_;
    double promptTokens_ = 0;
    double completionTokens_ = 0;
};

}  // namespace

std::unique_ptr<Reward> makeJudgeReward(const RewardSettings& settings, RewardHost& host,
                                        const std::stop_token& /*stop*/) {
    return std::make_unique<JudgeReward>(settings, host);
}

}  // namespace cohort
