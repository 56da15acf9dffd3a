#pragma once

#include <QWidget>

namespace cohort {

struct Actions;
class JobQueue;
class Navigator;
class ProjectModel;
class RunCatalog;
class SourceGuard;

/// The Try It page: generates from a run's models, rescores its rollouts, or plays its environment.
class PlaygroundPage : public QWidget {
public:
    PlaygroundPage(ProjectModel& project, RunCatalog& runs, JobQueue& jobs, SourceGuard& guard, Navigator& navigator,
                   const Actions& actions);
};

}  // namespace cohort
