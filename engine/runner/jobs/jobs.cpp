#include "runner/jobs/jobs.h"

namespace cohort {

event::Finished execute(const Command& command, const JobContext& context) {
    return std::visit([&](const auto& job) { return runJob(job, context); }, command);
}

}  // namespace cohort
