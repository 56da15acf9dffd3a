#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/work_thread.h"
#include "reward/reward_settings.h"

class QProcess;

namespace cohort {

/// A Python process that has imported one reward file, and answers requests one at a time: see worker.py.
/// Rewards from the same file share one, as they share the module in TRL.
class PythonWorker {
public:
    PythonWorker(const RewardSettings& settings, int64_t seed, std::function<void(std::string)> log);
    ~PythonWorker();
    PythonWorker(const PythonWorker&) = delete;
    PythonWorker& operator=(const PythonWorker&) = delete;

    bool serves(const RewardSettings& settings) const;

    /// The reply to a request for `reward`, within its time limit. The process is started if it is not running,
    /// and ended by a stop or a time-out.
    Json ask(const Json& request, const RewardSettings& reward, const std::stop_token& stop);

    const std::vector<std::filesystem::path>& sourceFiles() const { return sourceFiles_; }

private:
    void start(const std::string& where, const std::stop_token& stop);
    Json exchange(const Json& request, double seconds, const std::string& where, const std::stop_token& stop);
    void forwardOutput(bool toTheEnd);
    void logLine(const std::string& line);
    void kill();

    RewardSettings settings_;
    int64_t seed_;
    std::function<void(std::string)> log_;
    std::unique_ptr<QProcess> process_;
    int64_t group_ = 0;
    std::string unfinishedLine_;
    std::string lastLine_;
    std::vector<std::filesystem::path> sourceFiles_;
    WorkThread thread_;  ///< A QProcess must stay on one thread, and callers need not.
};

}  // namespace cohort
