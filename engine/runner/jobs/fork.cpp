#include <algorithm>

#include "run/checkpoints.h"
#include "runner/jobs/jobs.h"
#include "runner/saved_run.h"
#include "runner/training.h"

namespace cohort {
namespace {

/// The first of `keys` that starts with any of `prefixes`.
std::optional<std::string> firstAmong(const std::vector<std::string>& keys,
                                      std::initializer_list<std::string_view> prefixes) {
    for (const auto& key : keys) {
        if (std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return key.starts_with(prefix); }))
            return key;
    }
    return std::nullopt;
}

void copyHistory(const SavedRun& parent, int64_t step, const RunLayout& child) {
    const RunLayout& from = parent.layout();
    for (const auto& folder : {from.rollouts(), from.evals()}) {
        for (const auto& [number, file] : RunLayout::stepsIn(folder, ".jsonl")) {
            if (number > step) break;
            createFolders(child.folder / folder.filename());
            writeFileAtomically(child.folder / folder.filename() / file.filename(), readFile(file));
        }
    }
    parent.history().writeUpTo(child, step);
}

/// Brings the parent to the fork's step under its own settings, and saves that state in `folder`.
void saveForkPoint(const SavedRun& parent, const command::Fork& fork, const std::vector<std::string>& changes,
                   const std::filesystem::path& folder, const JobContext& context) {
    // Where the fork runs is where the replay runs: the parent's device may not be here.
    Project project = parent.project();
    project.run.device = parent.project(fork.run.overrides).run.device;
    Experiment experiment(project, parent.manifest().scheduleSteps, context);
    if (const auto changed = parent.changedInputs(experiment.manifest().hashes); !changed.empty()) {
        throw badInput(parent.layout().folder.string(), "changed since the run started: " + join(changed),
                       "put back what was there");
    }
    parent.restore(experiment, fork.step);
    if (const auto difference = parent.replay(experiment, fork.step)) {
        throw Error(Error::Kind::Differs, "cannot fork", *difference, "fork at a step that has a checkpoint");
    }
    const auto key = firstAmong(changes, {"rollout.", "rewards.", "objective.scale_rewards",
                                          "objective.multi_objective_aggregation", "objective.num_iterations"});
    if (key && experiment.midRollout()) {
        throw badInput("--set " + *key,
                       concat("cannot change at step ", fork.step, ", whose rollout the next step trains on again"),
                       "fork at the last step of a rollout");
    }
    experiment.save(folder);
}

}  // namespace

event::Finished runJob(const command::Fork& fork, const JobContext& context) {
    const SavedRun parent(fork.run.path, context);
    parent.checkReplayable(fork.step, "--step");
    const RunDestination destination{fork.out};
    destination.check();
    const Project project = parent.project(fork.run.overrides);
    const auto changes = parent.changedSettings(fork.run.overrides);
    if (const auto key = firstAmong(changes, {"model.name", "model.revision", "lora."})) {
        throw badInput("--set " + *key, "cannot change in a fork, which goes on from the parent's weights",
                       "train a new run instead");
    }
    if (project.run.steps < fork.step) {
        throw badInput("run.steps", concat(project.run.steps, " is before the fork's step ", fork.step), "raise it");
    }

    // The parent's model is gone again before the fork's is loaded.
    std::optional<StagedFolder> state;
    if (fork.step > 0) {
        state.emplace(std::filesystem::absolute(fork.out / "..").lexically_normal(), "fork");
        saveForkPoint(parent, fork, changes, state->path(), context);
    }
    const bool newSchedule = firstAmong(changes, {"run.steps"}).has_value();
    Experiment experiment(project, newSchedule ? project.run.steps : parent.manifest().scheduleSteps, context);
    if (state) experiment.load(state->path());
    state.reset();

    Manifest manifest = experiment.manifest();
    manifest.parent = RunParent{parent.layout().folder.string(), fork.step};
    const RunInputs inputs{parent.layout().inputs() / "project.yaml", experiment.rewards().sourceFiles()};
    const RunFolder run =
        RunFolder::create(destination, experiment.project(), inputs, manifest, [&](const RunLayout& child) {
            if (fork.step == 0) return;
            copyHistory(parent, fork.step, child);
            const Checkpoints checkpoints(child);
            checkpoints.write(fork.step, [&](const std::filesystem::path& folder) { experiment.save(folder); });
            // Nothing before it can be replayed under the fork's settings, so it must outlive pruning.
            checkpoints.setPinned(fork.step, true);
        });
    return trainToTheEnd(experiment, run, History::read(run), context);
}

}  // namespace cohort
