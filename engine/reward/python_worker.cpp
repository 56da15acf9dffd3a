#include "reward/python_worker.h"

#include <unistd.h>

#include <QEventLoop>
#include <QProcess>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "reward/reward.h"

namespace cohort {
namespace {

constexpr std::pair<std::string_view, std::string_view> kWorkerScript[] = {
#include "worker.inc"
};

/// The script travels in the environment, which keeps the process list readable. The working folder leaves sys.path
/// first, or a random.py of the user's would stand in for the standard library's.
constexpr const char* kBootstrap =
    "import os, sys; sys.path[:] = filter(None, sys.path); "
    "exec(compile(os.environ.pop('COHORT_WORKER'), '<cohort>', 'exec'))";

/// Sets replies apart from whatever a wrapper script prints before Python starts.
constexpr std::string_view kReplyMark = "\x02reply ";

constexpr int kPollMilliseconds = 50;
constexpr int kExitMilliseconds = 2000;

/// Importing torch or a judge model takes longer than any call.
double secondsToLoad(const RewardSettings& settings) {
    return std::max(settings.timeout, 300.0);
}

QProcessEnvironment workerEnvironment() {
    auto environment = QProcessEnvironment::systemEnvironment();
    environment.insert("COHORT_WORKER", QString::fromStdString(std::string(kWorkerScript[0].second)));
    environment.insert("PYTHONHASHSEED", "0");
    environment.insert("PYTHONDONTWRITEBYTECODE", "1");
    environment.insert("PYTHONUNBUFFERED", "1");
    environment.insert("PYTHONIOENCODING", "utf-8:backslashreplace");
    return environment;
}

std::string howItEnded(const QProcess& process) {
    if (process.exitStatus() == QProcess::CrashExit) return "crashed or was killed";
    return concat("exited with status ", process.exitCode());
}

}  // namespace

PythonWorker::PythonWorker(const RewardSettings& settings, int64_t seed, std::function<void(std::string)> log)
    : settings_(settings), seed_(seed), log_(std::move(log)) {}

PythonWorker::~PythonWorker() {
    if (!process_) return;
    const auto end = [this] {
        // Python gets a moment to flush the user's files and run their exit handlers.
        process_->write("null\n");
        process_->waitForFinished(kExitMilliseconds);
        kill();
    };
    thread_.post(end).wait();
}

bool PythonWorker::serves(const RewardSettings& settings) const {
    return settings.file == settings_.file && settings.python == settings_.python &&
           settings.workingFolder == settings_.workingFolder && settings.originalFile == settings_.originalFile;
}

Json PythonWorker::ask(const Json& request, const RewardSettings& reward, const std::stop_token& stop) {
    const std::string where = "rewards." + reward.name;
    const auto talk = [&] {
        if (!process_) start(where, stop);
        return exchange(request, request.at("do") == "score" ? reward.timeout : secondsToLoad(reward), where, stop);
    };
    return thread_.post(talk).get();
}

void PythonWorker::start(const std::string& where, const std::stop_token& stop) {
    const auto file = std::filesystem::absolute(settings_.file);
    const auto folder = settings_.workingFolder.empty() ? file.parent_path() : settings_.workingFolder;
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored)) {
        throw badInput(file.string(), "no such file", "check " + where + ".file");
    }
    if (!std::filesystem::is_directory(folder, ignored)) {
        throw badInput(folder.string(), "no such folder", "check " + where + ".working_folder");
    }

    if (isHidden(Capability::Python)) {
        throw badInput(where, "it needs Python, which COHORT_DISABLE hides", howToUnhide(Capability::Python));
    }

    // QProcess needs the thread to have an event dispatcher, which making a loop provides.
    const QEventLoop neverRun;
    auto process = std::make_unique<QProcess>();
    process->setProcessEnvironment(workerEnvironment());
    process->setWorkingDirectory(QString::fromStdString(folder.string()));
    // A session of its own keeps the terminal's Ctrl-C away, and lets one signal end all that the reward started.
    process->setChildProcessModifier([] { ::setsid(); });
    process->start(QString::fromStdString(settings_.python), {"-c", kBootstrap});
    if (!process->waitForStarted()) {
        throw badInput(
            where, concat("cannot run ", inQuotes(settings_.python), " (", process->errorString().toStdString(), ")"),
            "set " + where + ".python to a Python 3 program");
    }
    group_ = process->processId();
    process_ = std::move(process);
    logVerbose("python", "process ", group_, " of ", inQuotes(settings_.python), " serves ", file.string());

    const Json load{{"do", "load"},
                    {"file", file.string()},
                    {"original", settings_.originalFile.string()},
                    {"seed", RandomKey(seed_, Purpose::Reward).bits(0)},
                    {"debug", debugging()},
                    {"verbose", verbose()}};
    const Json reply = exchange(load, secondsToLoad(settings_), where, stop);
    if (reply.contains("error")) {
        kill();
        throw badInput(reply.at("where"), reply.at("error"), reply.at("mend"));
    }
    sourceFiles_.clear();
    for (const auto& source : reply.at("files")) sourceFiles_.emplace_back(source.get<std::string>());
}

Json PythonWorker::exchange(const Json& request, double seconds, const std::string& where,
                            const std::stop_token& stop) {
    const auto began = std::chrono::steady_clock::now();
    lastLine_.clear();
    process_->write(QByteArray::fromStdString(dumpJson(request) + '\n'));
    while (true) {
        process_->waitForReadyRead(kPollMilliseconds);
        forwardOutput(false);
        while (process_->canReadLine()) {
            const std::string line = process_->readLine().toStdString();
            if (line.starts_with(kReplyMark)) {
                forwardOutput(true);
                logVerbose("python", where, ": ", request.at("do").get<std::string>(), " took ", timeSince(began));
                return parseJson(std::string_view(line).substr(kReplyMark.size()), where, "");
            }
            logLine(line);
        }
        if (process_->state() == QProcess::NotRunning) {
            forwardOutput(true);
            const std::string problem = concat(inQuotes(settings_.python), ' ', howItEnded(*process_),
                                               lastLine_.empty() ? "" : " after printing " + inQuotes(lastLine_));
            kill();
            if (request.at("do") != "load") throw failure(where, problem, "look for the cause in the reward's code");
            throw badInput(where, problem,
                           "check that it is Python 3.8 or newer and can import " + settings_.file.string());
        }
        const bool late = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() > seconds;
        if (late || stop.stop_requested()) {
            // The worker answers this signal with the stack of each of its threads.
            if (late && debugging() && ::kill(-static_cast<pid_t>(group_), SIGUSR1) == 0) {
                process_->waitForFinished(kExitMilliseconds);
            }
            forwardOutput(true);
            kill();
            throwIfStopped(stop);
            throw RewardTimeOut(failure(where, concat("timed out after ", formatNumber(seconds), " s"),
                                        "look for a hang, or raise " + where + ".timeout"));
        }
    }
}

void PythonWorker::forwardOutput(bool toTheEnd) {
    const std::string output = unfinishedLine_ + process_->readAllStandardError().toStdString();
    size_t begin = 0;
    for (size_t end = output.find('\n'); end != std::string::npos; end = output.find('\n', begin)) {
        logLine(output.substr(begin, end - begin));
        begin = end + 1;
    }
    unfinishedLine_ = output.substr(begin);
    if (toTheEnd) logLine(std::exchange(unfinishedLine_, {}));
}

void PythonWorker::logLine(const std::string& line) {
    if (trimmed(line).empty()) return;
    lastLine_ = line.substr(0, line.find_last_not_of("\r\n") + 1);
    if (log_) log_(lastLine_);
}

void PythonWorker::kill() {
    if (group_ > 0) ::kill(-static_cast<pid_t>(group_), SIGKILL);
    process_->waitForFinished();
    process_.reset();
}

}  // namespace cohort
