#include "project/project_file.h"
#include "runner/jobs/jobs.h"
#include "runner/training.h"

namespace cohort {

event::Finished runJob(const command::Train& train, const JobContext& context) {
    const auto file = std::filesystem::absolute(projectFileOf(train.project.path));
    const Project project = loadProject(file, train.project.overrides);
    // A run's own project.yaml trains again beside that run, not inside it.
    const auto folder = file.parent_path();
    const RunDestination destination{train.out, RunLayout{folder}.exists() ? folder / ".." : folder / "runs"};
    destination.check();

    Experiment experiment(project, project.run.steps, context);
    const RunFolder run = RunFolder::create(destination, experiment.project(),
                                            {file, experiment.rewards().sourceFiles()}, experiment.manifest());
    return trainToTheEnd(experiment, run, {}, context);
}

}  // namespace cohort
