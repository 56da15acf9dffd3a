#include "ui/models/dashboard.h"

#include <algorithm>

#include "ui/models/wording.h"

namespace cohort {
namespace {

constexpr auto kHeldOutMetric = "eval_reward";
constexpr auto kNoFigure = "–";

QString atStep(const MetricPoint& point) {
    return "at step " + QString::number(point.step, 'f', 0);
}

HeadlineFigure heldOutBefore(const RunState& run) {
    const MetricPoints& points = run.history.series(kHeldOutMetric).points;
    const QString caption = "Held-out reward before";
    if (points.empty())
        return {caption, kNoFigure, run.step > 0 && !run.history.has(kHeldOutMetric) ? "set data.eval" : ""};
    return {caption, formatFigure(points.front().value), atStep(points.front())};
}

HeadlineFigure heldOutNow(const RunState& run) {
    const MetricPoints& points = run.history.series(kHeldOutMetric).points;
    const QString caption = "Held-out reward now";
    if (points.size() < 2) return {caption, kNoFigure, {}};
    const double gain = points.back().value - points.front().value;
    return {caption, formatFigure(points.back().value),
            (gain == 0 ? "same" : formatSigned(gain)) + ' ' + atStep(points.back())};
}

HeadlineFigure recentStepTime(const RunState& run) {
    constexpr size_t kRecentSteps = 20;
    const MetricPoints& points = run.history.series("step_time").points;
    const QString caption = "Step time";
    if (points.empty()) return {caption, kNoFigure, {}};
    const size_t count = std::min(points.size(), kRecentSteps);
    double seconds = 0;
    for (size_t i = points.size() - count; i < points.size(); ++i) seconds += points[i].value;
    seconds /= static_cast<double>(count);
    return {caption, seconds < 1 ? formatFigure(seconds * 1000) + " ms" : formatFigure(seconds) + " s",
            count > 1 ? "mean of the last " + QString::number(count) : ""};
}

std::vector<PlotSpec> gpuPlots() {
    constexpr std::pair kZero{0.0, 0.0};
    return {
        {"gpu/utilization_percent", "GPU busy, %", "The share of a step in which the GPU ran anything.",
         std::pair{0.0, 100.0}},
        {.metric = "gpu/memory_used_bytes",
         .title = "GPU memory, GB",
         .help = "The most in use during a step, by all programs.",
         .alwaysInView = kZero,
         .unit = 1e9},
        {"gpu/temperature_celsius", "GPU heat, °C", "The highest temperature during a step.", std::pair{30.0, 90.0}},
        {"gpu/power_watts", "GPU power, W", "The mean draw during a step.", kZero}};
}

}  // namespace

PlotSpec rewardPlot() {
    return {.metric = "reward",
            .title = "Reward",
            .help = "The mean reward of a step's completions. Held-out prompts are never trained on.",
            .heldOutMetric = kHeldOutMetric};
}

std::vector<PlotSpec> smallPlots(const RunState& run) {
    constexpr std::pair kZero{0.0, 0.0};
    std::vector<PlotSpec> plots{
        {"loss", "Loss", "The objective that the optimizer lowers.", std::pair{-0.01, 0.01},
         "A flat loss near 0 is normal in GRPO: advantages sum to zero in a group and the ratio is 1 on the first "
         "update, yet the gradient is not zero. Watch the reward."},
        {"grad_norm", "Gradient norm", "The size of the gradient, before clipping.", kZero},
        {"completions/mean_length", "Mean length", "Tokens in a completion.", kZero},
        {"entropy", "Entropy", "How undecided the model is about each token. Near 0 it no longer explores.", kZero},
        {"frac_reward_zero_std", "Tied groups",
         "The share of groups whose completions all got the same reward. They give no signal to learn from.",
         std::pair{0.0, 1.0}},
    };
    if (run.history.has("kl")) {
        plots.push_back({"kl", "KL", "How far the model has moved from the one it started as.", kZero});
    }
    if (run.started && run.started->rewardNames.size() > 1) {
        for (const auto& name : run.started->rewardNames) {
            plots.push_back({"rewards/" + name + "/mean", "Reward: " + toQString(name),
                             "This reward's mean, before it is weighted."});
        }
    }
    for (const PlotSpec& plot : gpuPlots()) {
        if (run.history.has(plot.metric)) plots.push_back(plot);
    }
    return plots;
}

HeadlineFigures headlineFigures(const RunState& run) {
    return {heldOutBefore(run), heldOutNow(run), recentStepTime(run)};
}

}  // namespace cohort
