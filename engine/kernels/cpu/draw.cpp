#include "kernels/draw.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "kernels/cpu/rows.h"

namespace cohort::cpu {
namespace {

double totalWeight(const std::vector<float>& weights) {
    return std::accumulate(weights.begin(), weights.end(), 0.0);
}

void dropBelow(std::vector<float>& weights, float least) {
    for (float& weight : weights) weight = weight < least ? 0 : weight;
}

void keepTopK(std::vector<float>& weights, int64_t k) {
    std::vector<float> top(k);
    std::partial_sort_copy(weights.begin(), weights.end(), top.begin(), top.end(), std::greater<>());
    dropBelow(weights, top.back());
}

void keepTopP(std::vector<float>& weights, double share) {
    const double total = totalWeight(weights);
    // Tokens this light cannot make up the remainder even together, so they need no sorting.
    const double negligible = (1 - share) * total / static_cast<double>(weights.size());
    std::vector<float> heavy;
    std::copy_if(weights.begin(), weights.end(), std::back_inserter(heavy), [&](float w) { return w >= negligible; });
    std::sort(heavy.begin(), heavy.end(), std::greater<>());
    double running = 0;
    for (const float weight : heavy) {
        running += weight;
        if (running >= share * total) return dropBelow(weights, weight);
    }
}

TokenId pick(const std::vector<float>& weights, double uniform) {
    const double goal = uniform * totalWeight(weights);
    double running = 0;
    for (size_t token = 0; token < weights.size(); ++token) {
        running += weights[token];
        if (running > goal) return static_cast<TokenId>(token);
    }
    return 0;  // Only when every token is banned.
}

Draw drawOne(const float* logits, int64_t width, const DrawRule& rule, double uniform) {
    thread_local std::vector<float> weights;
    weights.resize(width);
    const auto scale = static_cast<float>(1 / rule.temperature);
    const SoftmaxSums sums = routines().exponentiate(logits, scale, weights.data(), width);
    if (!std::isfinite(sums.sum)) return {0, std::numeric_limits<float>::quiet_NaN(), 0};

    if (!rule.banned.empty() || rule.vocabulary < width) {
        // Weighed afresh: beside a banned favourite, all the others may have rounded to zero.
        weights.assign(logits, logits + rule.vocabulary);
        for (const TokenId token : rule.banned) weights.at(token) = -std::numeric_limits<float>::infinity();
        routines().exponentiate(weights.data(), scale, weights.data(), rule.vocabulary);
    }
    if (rule.topK > 0 && rule.topK < rule.vocabulary) keepTopK(weights, rule.topK);
    if (rule.topP < 1) keepTopP(weights, rule.topP);
    if (rule.minP > 0) dropBelow(weights, static_cast<float>(rule.minP));

    const TokenId token = pick(weights, uniform);
    return {token, logProbability(logits[token], scale, sums),
            static_cast<float>(std::log(sums.sum) - sums.weighted / sums.sum)};
}

}  // namespace

std::vector<Draw> drawTokens(const Tensor& logits, const DrawRule& rule, const std::vector<double>& uniforms) {
    const Matrix rows(logits);
    std::vector<Draw> draws(rows.rows());
    forEachRow(rows, [&](int64_t row) { draws[row] = drawOne(rows[row], rows.width(), rule, uniforms[row]); });
    return draws;
}

}  // namespace cohort::cpu
