#include "records/analysis/eval_metrics.h"

#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "core/base/error.h"
#include "core/base/json.h"

namespace cohort {
namespace {

enum class MetricRange { Share, NotNegative, Any };

struct EvalMetricRule {
    std::string name;
    MetricRange range;
    std::function<std::optional<double>(const PromptResult&)> value;
};

template <typename Number>
std::optional<double> perCompletion(Number sum, int64_t count) {
    return count > 0 ? std::optional(static_cast<double>(sum) / static_cast<double>(count)) : std::nullopt;
}

/// The expected number of distinct right answers in k samples: the sum of each answer's chance of appearing.
std::optional<double> distinctAtK(const CompletionStats& stats, int k) {
    if (stats.judged < k) return std::nullopt;
    double expected = 0;
    for (const int64_t times : stats.answers) expected += passAtK(stats.judged, times, k);
    return expected;
}

std::vector<EvalMetricRule> evalMetricRules(int samples, const std::vector<int>& ks,
                                            const std::vector<std::string>& rewardNames) {
    using Prompt = const PromptResult&;
    std::vector<EvalMetricRule> rules{{"greedy_accuracy", MetricRange::Share,
                                       [](Prompt p) { return perCompletion(p.greedy.right(), p.greedy.judged); }},
                                      {concat("mean@", samples), MetricRange::Share,
                                       [](Prompt p) { return perCompletion(p.sampled.right(), p.sampled.judged); }}};
    for (const int k : ks) {
        rules.push_back({concat("pass@", k), MetricRange::Share, [k](Prompt p) -> std::optional<double> {
                             if (p.sampled.judged < k) return std::nullopt;
                             return passAtK(p.sampled.judged, p.sampled.right(), k);
                         }});
    }
    for (const int k : ks) {
        rules.push_back(
            {concat("distinct@", k), MetricRange::NotNegative, [k](Prompt p) { return distinctAtK(p.sampled, k); }});
    }
    for (const int k : ks) {
        rules.push_back({concat("coverage@", k), MetricRange::Share, [k](Prompt p) -> std::optional<double> {
                             const auto distinct = distinctAtK(p.sampled, k);
                             if (!distinct || p.possibleAnswers == 0) return std::nullopt;
                             return std::min(*distinct / static_cast<double>(p.possibleAnswers), 1.0);
                         }});
    }
    rules.insert(
        rules.end(),
        {{"greedy_reward", MetricRange::Any, [](Prompt p) { return perCompletion(p.greedy.reward, p.greedy.scored); }},
         {"mean_reward", MetricRange::Any, [](Prompt p) { return perCompletion(p.sampled.reward, p.sampled.scored); }},
         {"mean_length", MetricRange::NotNegative,
          [](Prompt p) { return perCompletion(p.sampled.tokens, p.sampled.scored); }},
         {"truncated", MetricRange::Share,
          [](Prompt p) { return perCompletion(p.sampled.truncated, p.sampled.scored); }}});
    for (const auto& [prefix, stats] :
         {std::pair("greedy_reward/", &PromptResult::greedy), std::pair("mean_reward/", &PromptResult::sampled)}) {
        for (size_t i = 0; i < rewardNames.size(); ++i) {
            rules.push_back(
                {prefix + rewardNames[i], MetricRange::Any, [i, stats = stats](Prompt p) -> std::optional<double> {
                     if (i >= (p.*stats).rewardSums.size()) return std::nullopt;
                     return perCompletion((p.*stats).rewardSums[i], (p.*stats).rewardCounts[i]);
                 }});
        }
    }
    return rules;
}

Estimate estimateIn(MetricRange range, const std::vector<double>& values) {
    if (range == MetricRange::Share) return estimateShare(values);
    Estimate estimate = estimateMean(values);
    if (range == MetricRange::NotNegative) estimate.low = std::max(estimate.low, 0.0);
    return estimate;
}

}  // namespace

CompletionStats CompletionStats::of(const std::vector<Sample>& samples) {
    CompletionStats stats;
    std::map<std::string_view, int64_t> times;
    for (const Sample& sample : samples) {
        if (sample.failed() || !sample.reward) {
            ++(sample.failed() ? stats.leftOut.failed : stats.leftOut.noValue);
            continue;
        }
        ++stats.scored;
        stats.rewardSums.resize(sample.scores.size());
        stats.rewardCounts.resize(sample.scores.size());
        for (size_t i = 0; i < sample.scores.size(); ++i) {
            stats.rewardSums[i] += sample.scores[i].value.value_or(0);
            stats.rewardCounts[i] += sample.scores[i].value ? 1 : 0;
        }
        stats.reward += *sample.reward;
        stats.tokens += sample.sampledCount();
        if (sample.finish == FinishReason::Length) ++stats.truncated;
        ++(sample.correctnessScore() != nullptr ? stats.judged : stats.leftOut.noVerdict);
        if (sample.right()) ++times[sample.correctnessScore()->answer];
    }
    for (const auto& entry : times) stats.answers.push_back(entry.second);
    return stats;
}

int64_t CompletionStats::right() const {
    return std::accumulate(answers.begin(), answers.end(), int64_t{0});
}

int64_t possibleAnswersOf(std::string_view answer) {
    constexpr const char* kKey = "num_completions";
    if (answer.find(kKey) == std::string_view::npos) return 0;
    try {
        const Json spec = parseJson(answer, "", "");
        if (!spec.is_object() || !spec.contains(kKey) || !spec[kKey].is_number()) return 0;
        return static_cast<int64_t>(std::clamp(spec[kKey].get<double>(), 0.0, 1e18));
    } catch (const Error&) {
        return 0;  // An answer need not be JSON.
    }
}

std::vector<EvalMetric> computeEvalMetrics(const std::vector<PromptResult>& results,
                                           const std::vector<PromptResult>* before, int samples,
                                           const std::vector<int>& ks, const std::vector<std::string>& rewardNames) {
    std::vector<EvalMetric> metrics;
    for (const EvalMetricRule& rule : evalMetricRules(samples, ks, rewardNames)) {
        std::map<std::string_view, size_t> places;
        std::vector<double> rows;
        std::vector<double> now;
        std::vector<double> then;
        for (size_t i = 0; i < results.size(); ++i) {
            const auto value = rule.value(results[i]);
            const auto earlier = before != nullptr ? rule.value(before->at(i)) : value;
            if (!value || !earlier) continue;
            const size_t index = places.try_emplace(results[i].promptHash, places.size()).first->second;
            for (std::vector<double>* sums : {&rows, &now, &then}) sums->resize(places.size());
            ++rows[index];
            now[index] += *value;
            then[index] += *earlier;
        }
        if (now.empty()) continue;
        std::vector<double> changes;
        for (size_t i = 0; i < rows.size(); ++i) changes.push_back((now[i] /= rows[i]) - (then[i] /= rows[i]));
        metrics.push_back({rule.name, std::ssize(now), estimateIn(rule.range, now)});
        if (before == nullptr) continue;
        metrics.back().before = estimateIn(rule.range, then);
        metrics.back().change = rule.range == MetricRange::Share ? estimateShareChange(changes) : estimateMean(changes);
    }
    return metrics;
}

int64_t distinctPrompts(const std::vector<PromptResult>& results) {
    std::set<std::string_view> hashes;
    for (const PromptResult& result : results) hashes.insert(result.promptHash);
    return std::ssize(hashes);
}

LeftOut leftOutOf(const std::vector<PromptResult>& results) {
    LeftOut all;
    for (const PromptResult& result : results) {
        for (const LeftOut& some : {result.greedy.leftOut, result.sampled.leftOut}) {
            all.failed += some.failed;
            all.noValue += some.noValue;
            all.noVerdict += some.noVerdict;
        }
    }
    return all;
}

}  // namespace cohort
