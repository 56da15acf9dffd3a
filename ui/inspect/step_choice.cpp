#include "ui/inspect/step_choice.h"

#include <algorithm>

namespace cohort {
namespace {

const std::vector<int32_t>& evaluatedStepsOf(const Run& run) {
    // An evaluation without rewards has only a loss, and no completions.
    return run.metrics
        .column(run.metrics.has("eval_completions/mean_length") ? "eval_completions/mean_length" : "eval_reward")
        .steps;
}

}  // namespace

std::optional<int64_t> latestStepOf(const Run& run, bool evaluation) {
    return adjacentStep(run, {run.metrics.lastStep + 1, evaluation}, -1);
}

std::optional<int64_t> adjacentStep(const Run& run, const StepSelection& from, int direction) {
    if (!from.evaluation) {
        const int64_t step = direction < 0 ? std::min(from.step - 1, run.metrics.lastStep) : from.step + 1;
        return step >= 1 && step <= run.metrics.lastStep ? std::optional(step) : std::nullopt;
    }
    const std::vector<int32_t>& steps = evaluatedStepsOf(run);
    const auto after = std::lower_bound(steps.begin(), steps.end(), direction < 0 ? from.step : from.step + 1);
    if (after == (direction < 0 ? steps.begin() : steps.end())) return {};
    return direction < 0 ? *(after - 1) : *after;
}

std::optional<int64_t> nearestStep(const Run& run, const StepSelection& wanted) {
    const auto atOrBefore = adjacentStep(run, {wanted.step + 1, wanted.evaluation}, -1);
    const auto after = adjacentStep(run, wanted, 1);
    if (!atOrBefore || !after) return atOrBefore ? atOrBefore : after;
    return wanted.step - *atOrBefore <= *after - wanted.step ? atOrBefore : after;
}

int64_t samplingStepOf(const Run& run, const StepSelection& selection) {
    const MetricColumn& column = run.metrics.column("rollout_step");
    const auto found = std::lower_bound(column.steps.begin(), column.steps.end(), selection.step);
    if (selection.evaluation || found == column.steps.end() || *found != selection.step) return selection.step;
    const double sampled = column.values.at(found - column.steps.begin());
    return sampled >= 1 && sampled <= static_cast<double>(selection.step) ? static_cast<int64_t>(sampled)
                                                                          : selection.step;
}

}  // namespace cohort
