#include "workflow/commands/run_job.h"
#include "workflow/session/saved_run.h"
#include "workflow/setup/source.h"
#include "workflow/setup/trust.h"

namespace cohort {

event::Finished runJob(const command::Verify& verify, const JobContext& context) {
    const SavedRun saved(verify.run, context);
    checkRunInputs(verify.run, context);
    requireTrustedRun(verify.run, Executes::Rewards);
    const int64_t from = verify.from.value_or(saved.manifest().forkStep() + 1);
    const int64_t to = verify.to.value_or(saved.history().lastStep());
    saved.checkReplayable(from - 1, "--from");
    saved.checkReplayable(to, "--to");
    if (from > to) {
        throw badInput(saved.layout().folder.string(), concat("there are no steps from ", from, " to ", to),
                       "check --from and --to");
    }

    Experiment experiment(saved.project(verify.run.overrides), saved.manifest().scheduleSteps, context,
                          Preparation::Replay{saved.manifest().longestSequence});
    if (const auto changed = saved.changedInputs(experiment.manifest().hashes); !changed.empty()) {
        context.warn("changed since the run started: " + join(changed));
    }
    saved.restore(experiment, from - 1);
    const auto difference = saved.replay(experiment, to);
    context.send(event::Output{difference.value_or(concat("steps ", from, " to ", to, " match the record"))});
    return {difference ? event::Finished::Outcome::Differs : event::Finished::Outcome::Done};
}

}  // namespace cohort
