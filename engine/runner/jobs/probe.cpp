#include "runner/host_probe.h"
#include "runner/jobs/jobs.h"

namespace cohort {

event::Finished runJob(const command::Probe& probe, const JobContext& context) {
    const ProbeReport report = probeHost(context.stop);
    context.send(event::Output{probe.json ? dumpJson(report.json(), 2) : report.text()});
    return {};
}

}  // namespace cohort
