#include "workflow/commands/fork_plan.h"

#include "records/project/locations.h"
#include "records/project/project_file.h"
#include "records/run/mirror.h"
#include "records/run/run_folder.h"
#include "workflow/setup/source.h"

namespace cohort {

ForkPlan ForkPlan::of(const command::Fork& fork) {
    RunDestination{fork.out}.check();
    const RunLayout parent{realFolder(fork.run.path)};
    requireUneditedSettings(parent);
    const Project before = loadRunProject(parent, {}, fork.run.projectFolder);
    ForkPlan plan{loadRunProject(parent, fork.run.overrides, fork.run.projectFolder)};
    for (const auto& folder : {parent.folder, fork.out}) checkMirror(plan.project.run.mirror, folder);
    if (fork.randomState) {
        const RandomState& state = plan.randomState.emplace(RandomState::read(*fork.randomState));
        if (state.step != fork.step) {
            throw badInput(
                fork.randomState->string(),
                concat("is the random state after step ", state.step, ", and random numbers are keyed by step, ",
                       "so it cannot be used after step ", fork.step),
                concat("fork at step ", state.step));
        }
        if (plan.project.seed != before.seed && plan.project.seed != state.seed)
            throw badInput("--set seed", "the random state has its own seed", "leave one of them out");
        plan.project.seed = state.seed;
    }
    plan.changes = changedSettingKeys(before, plan.project, parent);
    for (const std::string& key : plan.changes) {
        checkForkMayChange(key);
        if (fork.step > 0 && key.starts_with("warm_start.") &&
            (key != "warm_start.data" || before.warmStart.exists() != plan.project.warmStart.exists()))
            throw badInput("--set " + key, "cannot change once the run has begun", "fork at step 0");
    }
    checkForkLength(plan.project, fork.step);
    return plan;
}

void checkForkMayChange(const std::string& key) {
    if (key != "model.name" && key != "model.revision" && !key.starts_with("lora.")) return;
    throw badInput("--set " + key, "cannot change in a fork, which continues from the parent's weights",
                   "train a new run instead");
}

void checkForkLength(const Project& project, int64_t step) {
    if (project.run.epochs || project.totalSteps() >= step) return;
    throw badInput("run.steps",
                   concat(project.run.steps,
                          project.warmSteps() > 0 ? concat(" after ", project.warmSteps(), " of the warm start") : "",
                          " is before the fork's step ", step),
                   "raise it");
}

}  // namespace cohort
