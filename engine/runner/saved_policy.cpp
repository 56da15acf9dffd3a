#include "runner/saved_policy.h"

#include <limits>

#include "model/model_files.h"
#include "run/checkpoints.h"
#include "runner/placement.h"
#include "runner/starting_adapter.h"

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
                       const std::optional<std::filesystem::path>& checkpoint, int64_t longestSequence,
                       const JobContext& context) {
    ModelConfig config = assets.config();
    config.allowFor(longestSequence);
    const Site site = chooseSite(project, config, context);
    enterSite(site, project, context);
    if (checkpoint && project.lora.rank == 0) {
        return {
            {config, trainedWeights(*checkpoint, config, project.lora), project.lora}, site.placement, Training::Off};
    }
    // The adapter first: a slip in it is then reported before the model's download.
    WeightSource adapter;
    if (checkpoint) {
        adapter = trainedWeights(*checkpoint, config, project.lora);
    } else if (project.adapter.name) {
        adapter = StartingAdapter(project, config, context).weights();
    }
    ModelSource model = assets.source(config);
    if (adapter) {
        model.lora = project.lora;
        model.adapter = adapter;
    }
    return {model, site.placement, Training::Off};
}

}  // namespace cohort
