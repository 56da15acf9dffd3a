#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "core/base/json.h"
#include "core/base/work_thread.h"
#include "inputs/reward/python_process.h"
#include "inputs/reward/reward.h"

namespace cohort {

/// A Python process that has imported one reward file and handles requests one at a time. Its code is in python/.
/// Rewards from the same file share a worker, just as they share the module in TRL.
class PythonWorker {
public:
    PythonWorker(const RewardSettings& settings, const RewardHost& host);
    ~PythonWorker();
    PythonWorker(const PythonWorker&) = delete;
    PythonWorker& operator=(const PythonWorker&) = delete;

    bool serves(const RewardSettings& settings) const;

    /// Sends a request on behalf of `reward` and waits for the reply, up to the reward's timeout. The process is
    /// started if it is not running, and is killed on a stop or a timeout.
    Json send(const Json& request, const RewardSettings& reward, const std::stop_token& stop);

    /// The modules that the process has imported. A restarted process runs the same source text.
    const RewardCode& code() const { return code_; }

    /// The reward state after the last successful call. The next call starts from it, even if the process has died.
    const std::string& state() const { return state_.value(); }
    void setState(const std::string& state);

private:
    void start(const std::string& where, const std::stop_token& stop);
    void prepareCall(const std::string& where, const std::stop_token& stop);
    Json exchange(const Json& request, double seconds, const std::string& where, const std::stop_token& stop);
    void kill();

    RewardSettings settings_;
    const RewardHost& host_;
    std::unique_ptr<QProcess> process_;
    int64_t group_ = 0;
    ProcessOutput output_;
    RewardCode code_;
    std::optional<std::string> state_;
    bool processHasState_ = false;
    size_t historySent_ = 0;
    WorkThread thread_;  ///< A QProcess must stay on one thread, but callers may be on any.
};

}  // namespace cohort
