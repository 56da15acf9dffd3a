#include "runner/saved_policy.h"

#include <limits>

#include "model/model_files.h"
#include "run/checkpoints.h"

namespace cohort {

std::optional<std::filesystem::path> findCheckpoint(const std::filesystem::path& source, std::optional<int64_t> step,
                                                    const JobContext& context) {
    const RunLayout run{source};
    if (!run.exists()) return std::nullopt;
    Manifest::read(run);  // Refuses a newer format.
    const auto found = Checkpoints(run).newestWhole(step.value_or(std::numeric_limits<int64_t>::max()),
                                                    [&](std::string text) { context.warn(std::move(text)); });
    if (step && found != step) {
        throw badInput("--step", concat("the run has no whole checkpoint of step ", *step),
                       "choose one in " + run.checkpoints().string() + ", or make one with cohort --no-gui fork");
    }
    if (!found) throw badInput(source.string(), "the run has no checkpoint", "resume it, or use its project.yaml");
    return run.checkpoint(*found);
}

Transformer loadPolicy(Project& project, const ModelAssets& assets,
                       const std::optional<std::filesystem::path>& checkpoint) {
    ModelSource model{.config = assets.config(), .lora = {.rank = 0}};
    const Placement placement = placeModel(project, model.config).second;
    if (checkpoint) {
        model.lora = project.lora;
        (model.lora.rank > 0 ? model.adapter : model.base) = trainedWeights(*checkpoint, model.config, model.lora);
    }
    if (!model.base) model.base = assets.weights(model.config);
    return {model, placement, Training::Off};
}

}  // namespace cohort
