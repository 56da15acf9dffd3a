#include "records/analysis/signal_report.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <set>

#include "core/base/strings.h"
#include "records/analysis/eval_report.h"

namespace cohort {

void SignalReport::add(const Group& group, bool maskTruncated) {
    std::set<double> rewards;
    bool trainedOn = false;
    bool allTheSame = true;
    for (const Sample& sample : group.samples) {
        const bool cutOff = sample.finish == FinishReason::Length;
        if (cutOff) ++truncated;
        if (!cutOff && sample.correctnessScore() != nullptr && !sample.right()) ++finishedWrong;
        longest = std::max(longest, std::ssize(sample.tokens));
        allTheSame = allTheSame && sample.tokens == group.samples.front().tokens;
        if (sample.failed() || !sample.reward) continue;
        rewards.insert(*sample.reward);
        trainedOn = trainedOn || !(cutOff && maskTruncated);
    }
    const CompletionStats stats = CompletionStats::of(group.samples);
    ++groups;
    samples += std::ssize(group.samples);
    leftOut += stats.leftOut.failed + stats.leftOut.noValue;
    if (rewards.size() > 1) ++(trainedOn ? withSignal : masked);
    if (stats.judged > 0 && stats.right() == stats.judged) ++allRight;
    if (stats.judged > 0 && stats.right() == 0) ++allWrong;
    if (allTheSame) ++identical;
}

Estimate SignalReport::share() const {
    std::vector<double> values(groups);
    std::fill_n(values.begin(), withSignal, 1);
    return estimateShare(values);
}

std::string SignalReport::remedy() const {
    if (4 * withSignal >= groups) return {};
    const int64_t without = groups - withSignal;
    if (2 * leftOut >= samples) return "most samples got no reward: try the rewards with cohort --no-gui score";
    if (2 * allRight >= without) return "the model already solves most of these prompts: train on harder ones";
    // More tokens will not help if the samples that had enough of them are wrong too.
    constexpr int64_t kEnoughToTell = 8;
    const bool failsAnyway = finishedWrong >= kEnoughToTell && 10 * finishedWrong >= 9 * (samples - truncated);
    // In a one-token task, every sample is truncated by design.
    if (2 * masked >= without || (2 * truncated >= samples && longest > 1 && !failsAnyway)) {
        return "most samples are cut off: raise rollout.max_tokens, or show the model short answers with data.examples "
               "or a warm_start";
    }
    if (2 * identical >= without) {
        return "most groups repeat one sample: raise rollout.temperature, and loosen rollout.top_k, top_p and min_p";
    }
    if (2 * allWrong >= without) {
        return "the model seldom finds a right answer: check with cohort --no-gui score that right answers are "
               "rewarded, then show it some with a warm_start or data.examples, add easier prompts, or use a stronger "
               "model";
    }
    return "the rewards rarely differ within a group: raise rollout.group_size, or add a reward with finer grades";
}

Json SignalReport::toJson() const {
    return {
        {"groups", groups},       {"with_signal", withSignal}, {"signal_share", estimateJson(share())},
        {"all_right", allRight},  {"all_wrong", allWrong},     {"samples", samples},
        {"truncated", truncated}, {"left_out", leftOut},       {"remedy", remedy().empty() ? Json() : Json(remedy())}};
}

std::vector<std::string> SignalReport::lines() const {
    const auto inPercent = [](double part) { return concat(std::lround(100 * part), '%'); };
    const auto row = [&](const char* name, int64_t count, int64_t of, const char* unit) {
        return concat("  ", std::left, std::setw(13), name, std::right, std::setw(4),
                      inPercent(static_cast<double>(count) / static_cast<double>(of)), "  ", count, " of ", of, unit);
    };
    std::vector<std::string> text{"Sampled from the starting model",
                                  concat(row("carry signal", withSignal, groups, " groups"), " (95% interval: ",
                                         inPercent(share().low), " to ", inPercent(share().high), ')')};
    if (!decidingRewards.empty()) {
        text.push_back(row("all right", allRight, groups, " groups") + ", by " + join(decidingRewards));
        text.push_back(row("all wrong", allWrong, groups, " groups"));
    }
    text.push_back(row("cut off", truncated, samples, " samples"));
    if (leftOut > 0) text.push_back(row("no reward", leftOut, samples, " samples"));
    if (!remedy().empty()) text.insert(text.end(), {"", "Few groups carry signal, since " + remedy() + '.'});
    return text;
}

}  // namespace cohort
