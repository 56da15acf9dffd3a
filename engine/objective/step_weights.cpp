#include "objective/step_weights.h"

#include <algorithm>
#include <cmath>

namespace cohort {
namespace {

/// xDr.GRPO shares a group's weight out by a softmax of what each sample adds to Dr.GRPO's objective.
void weighLikeXdr(const std::vector<SampleFacts>& group, double tau, int64_t maxTokens,
                  std::vector<StepWeights::Row>& rows) {
    const auto utility = [&](size_t i) {
        return group[i].advantage * static_cast<double>(group[i].length) / static_cast<double>(maxTokens);
    };
    std::vector<size_t> counted;
    double best = -std::numeric_limits<double>::infinity();
    for (size_t i = 0; i < group.size(); ++i) {
        if (rows[i].masked) continue;
        counted.push_back(i);
        best = std::max(best, utility(i));
    }
    double sum = 0;
    for (const size_t i : counted) sum += rows[i].weight = utility(i) == best ? 1 : std::exp((utility(i) - best) / tau);
    for (const size_t i : counted) rows[i].weight *= static_cast<double>(counted.size()) / sum;
}

/// With linear interpolation between neighbours, as torch.quantile.
double quantileOf(std::vector<float> values, double share) {
    std::sort(values.begin(), values.end());
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<size_t>(place);
    return std::lerp(double{values[below]}, double{values[std::min(below + 1, values.size() - 1)]},
                     place - std::floor(place));
}

}  // namespace

StepWeights StepWeights::of(const std::vector<std::vector<SampleFacts>>& groups, int64_t maxTokens, int64_t vocabulary,
                            const ObjectiveSettings& settings) {
    StepWeights step{{.maxTokens = maxTokens, .vocabulary = vocabulary}};
    StepSize& size = step.size;
    std::vector<float> entropies;
    for (const auto& group : groups) {
        auto& rows = step.rows.emplace_back();
        for (const SampleFacts& sample : group) {
            ++size.samples;
            rows.push_back({.masked = settings.maskTruncated && sample.truncated});
            if (rows.back().masked) continue;
            size.tokens += sample.length;
            entropies.insert(entropies.end(), sample.entropy.begin(), sample.entropy.end());
        }
        if (settings.xdrTau) weighLikeXdr(group, *settings.xdrTau, maxTokens, rows);
    }
    size.tokensKept = size.tokens;
    if (settings.topEntropyQuantile < 1 && !entropies.empty()) {
        size.leastEntropy = quantileOf(entropies, 1 - settings.topEntropyQuantile);
        size.tokensKept =
            std::count_if(entropies.begin(), entropies.end(), [&](float h) { return h >= size.leastEntropy; });
    }
    return step;
}

}  // namespace cohort
