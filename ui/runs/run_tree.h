#pragma once

#include <QString>

#include <filesystem>
#include <map>
#include <optional>

#include "run/sweep_plan.h"
#include "ui/models/job_queue.h"
#include "ui/models/run_catalog.h"

namespace cohort {

/// One row of the list of runs.
struct RunNode {
    enum class Kind { Run, Sweep, Folder };
    enum class State { Training, Paused, Elsewhere, Queued, Finished, Stopped, Failed, Unreadable };

    Kind kind = Kind::Run;
    State state = State::Stopped;
    std::filesystem::path above;  ///< The row that it hangs under. Empty at the top.
    QString name;
    QString status;  ///< `Stopped · 40/100`
    QString origin;  ///< `fork at 20`
    QString reward;
    QString details;
    std::optional<double> progress;  ///< Only while something is left to do.

    bool operator==(const RunNode&) const = default;
};

using RunNodes = std::map<std::filesystem::path, RunNode>;

/// What the list knows besides the catalog.
struct RunTreeFacts {
    std::map<std::filesystem::path, SweepPlan> sweeps;
    std::map<std::filesystem::path, QString> failures;  ///< Of this window's jobs.
};

RunNodes runNodes(const RunCatalog& runs, const JobQueue& jobs, const RunTreeFacts& facts);

/// The listed run that this one was forked from, also if the two have been moved since. Null if there is none.
const Run* forkParentOf(const Run& run, const RunCatalog& runs);

/// Whether `path` is `folder`, or lies in it.
bool liesWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

/// The run or sweep that a job writes, if that is known before it starts.
std::filesystem::path folderWrittenBy(const Command& command);

/// The job that runs, then those that wait.
std::vector<const Job*> jobsAtHand(const JobQueue& jobs);

bool isQueuedToWrite(const JobQueue& jobs, const std::filesystem::path& folder);

/// Whether a job that runs or waits names the folder, or a run in it.
bool isNeededByJob(const JobQueue& jobs, const std::filesystem::path& folder);

/// `wanted`, or else the first of `wanted-2`, `wanted-3`... that neither exists nor is promised to a job.
std::filesystem::path freeRunFolder(const JobQueue& jobs, const std::filesystem::path& wanted);

}  // namespace cohort
