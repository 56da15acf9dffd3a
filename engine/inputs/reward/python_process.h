#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/json.h"
#include "inputs/reward/reward_code.h"

class QProcess;

// What the processes that run a user's rewards and environments have in common.

namespace cohort {

/// A Python module that is compiled into the program: its file name and its text.
using EmbeddedModule = std::pair<std::string_view, std::string_view>;

/// How long a child process has to exit after it is asked to.
inline constexpr int kExitMilliseconds = 2000;

/// Importing torch or a judge model takes longer than any call.
double secondsToLoad(double timeout);

/// Starts Python as the leader of a new process group. It imports the modules in python/, then `modules`, and calls
/// `main` of the last one. `code` is what has been recorded of the user's file, and `where` is the settings' section.
std::unique_ptr<QProcess> startPython(const RewardSettings& settings, const RewardCode& code, const std::string& where,
                                      std::span<const EmbeddedModule> modules = {});

/// The form in which the user's modules travel to and from Python: base64 text by path.
Json encodeModules(const RewardCode& code);
void decodeModules(const Json& modules, RewardCode& code);

/// Logs what a child process prints, line by line.
class ProcessOutput {
public:
    explicit ProcessOutput(std::function<void(std::string)> log) : log_(std::move(log)) {}

    /// Reads its standard error. An unfinished line is kept for the next call, unless `toTheEnd` is set.
    void forward(QProcess& process, bool toTheEnd);
    void logLine(const std::string& line);
    void forgetLastLine() { lastLine_.clear(); }

    /// For example `exited with status 1 after printing "..."`.
    std::string describeExit(const QProcess& process) const;

private:
    std::function<void(std::string)> log_;
    std::string unfinishedLine_;
    std::string lastLine_;
};

}  // namespace cohort
