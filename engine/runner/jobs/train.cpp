#include "runner/jobs/jobs.h"
#include "runner/source.h"
#include "runner/training.h"

namespace cohort {

event::Finished runJob(const command::Train& train, const JobContext& context) {
    const auto file = std::filesystem::absolute(projectFileOf(train.project.path));
    const Project project = loadSource({file, train.project.overrides, train.project.text});
    // A run's own project.yaml trains again beside that run, not inside it.
    const auto folder = file.parent_path();
    const RunDestination destination{train.out, RunLayout{folder}.exists() ? folder / ".." : folder / "runs"};
    return trainNewRun(project, sourceText(train.project), destination, context);
}

}  // namespace cohort
