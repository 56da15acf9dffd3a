#include "project/project_file.h"
#include "run/manifest.h"
#include "runner/jobs/jobs.h"
#include "runner/rescoring.h"

namespace cohort {

event::Finished runJob(const command::Rescore& job, const JobContext& context) {
    const RunLayout run{job.run.path};
    Manifest::read(run);  // Refuses what is not a run.
    command::Rescore present = job;
    auto& overrides = present.run.overrides;
    // First, so that the user's own win.
    overrides.insert(overrides.begin(), overrideOfRewards(rewardsWithPresentCode(loadProject(run.project()).rewards)));
    for (const RewardSettings& reward : loadProject(run.project(), overrides).rewards) {
        if (!reward.file.empty()) context.info(concat("Reward ", reward.name, " runs ", reward.file.string()));
    }

    const RescoreReport report =
        rescoreRun(present, context, [&](const RescoreReport& soFar, const RescoredGroup& group) {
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
