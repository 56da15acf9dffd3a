#pragma once

#include <memory>

#include "core/distributed/cluster/cluster.h"
#include "core/distributed/process_group.h"
#include "workflow/job/job_context.h"

namespace cohort {

/// Directs a run's other workers from rank 0. Rank 0 runs the job as it would alone, and has the others join each call
/// to its trainer; see worker_loop.h for their side. They never open the project file or the data, and load rewards
/// only with an environment.
class WorkerCoordinator {
public:
    using Task = std::function<void(const std::stop_token&)>;

    /// Starts the worker processes on this machine.
    WorkerCoordinator(int workers, const JobContext& context);
    explicit WorkerCoordinator(std::unique_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {}
    ~WorkerCoordinator() { shutDown({}); }
    WorkerCoordinator(const WorkerCoordinator&) = delete;
    WorkerCoordinator& operator=(const WorkerCoordinator&) = delete;

    Cluster& cluster() const { return *cluster_; }

    /// Whether a request can be dispatched now.
    bool ready() const { return !busy_ && !cluster_->lost(); }

    /// Has the other workers run `request` while rank 0 does its share in `task`. Forwards their warnings.
    void dispatch(Json request, const JobContext& context, const Task& task);

    /// The highest peak RAM usage among the other workers.
    int64_t peakMemoryBytes() const { return peakMemoryBytes_; }

    /// Tells the other workers to exit with the same outcome.
    void shutDown(const event::Finished& finished);

private:
    std::unique_ptr<Cluster> cluster_;
    bool busy_ = false;
    int64_t peakMemoryBytes_ = 0;
};

/// Runs this worker's share of a request. If any worker is stopped or fails, every worker's stop token is triggered and
/// every worker throws.
void runOnEveryRank(Cluster& cluster, const std::stop_token& stop, const WorkerCoordinator::Task& task);

}  // namespace cohort
