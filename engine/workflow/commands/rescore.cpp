#include "records/run/manifest.h"
#include "workflow/commands/rescoring.h"
#include "workflow/commands/run_job.h"
#include "workflow/setup/source.h"
#include "workflow/setup/trust.h"

namespace cohort {

event::Finished runJob(const command::Rescore& job, const JobContext& context) {
    const RunLayout run{job.run.path};
    Manifest::read(run);  // Throws if this is not a run.
    checkRunInputs(job.run, context, {"data.train", "rewards."});
    command::Rescore current = job;
    auto& overrides = current.run.overrides;
    // Inserted first, so that the user's overrides take precedence.
    overrides.insert(overrides.begin(), rewardsOverride(rewardsWithCurrentCode(loadSource(job.run.asSaved()).rewards)));
    requireTrustedRun(current.run, Executes::Rewards);
    for (const RewardSettings& reward : loadSource(current.run).rewards) {
        if (!reward.file.empty()) context.info(concat("Reward ", reward.name, " runs ", reward.file.string()));
    }

    const RescoreReport report =
        rescoreRun(current, context, [&](const RescoreReport& soFar, const RescoredGroup& group) {
            if (job.json) context.send(event::Output{dumpJson(soFar.groupJson(group))});
        });
    if (job.json) {
        context.send(event::Output{dumpJson({{"summary", report.summaryJson()}})});
    } else {
        printLines(context, report.lines());
    }
    return {};
}

}  // namespace cohort
