#include "inputs/reward/python_worker.h"

#include <QProcess>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/random.h"

namespace cohort {
namespace {

/// Distinguishes replies from anything that a wrapper script prints before Python starts.
constexpr std::string_view kReplyMark = "\x02reply ";

constexpr int kPollMilliseconds = 50;

}  // namespace

PythonWorker::PythonWorker(const RewardSettings& settings, const RewardHost& host)
    : settings_(settings),
      host_(host),
      output_([&host](std::string line) {
          if (host.log) host.log(std::move(line));
      }),
      code_(readRecordedCode(settings)) {}

PythonWorker::~PythonWorker() {
    if (!process_) return;
    const auto end = [this] {
        // Give Python a moment to flush the user's files and run their exit handlers.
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

Json PythonWorker::send(const Json& request, const RewardSettings& reward, const std::stop_token& stop) {
    const std::string where = "rewards." + reward.name;
    const auto roundTrip = [&] {
        if (!process_) start(where, stop);
        if (request.at("do") != "score") return exchange(request, secondsToLoad(reward.timeout), where, stop);
        prepareCall(where, stop);
        Json reply = exchange(request, reward.timeout, where, stop);
        processHasState_ = reply.contains("state");
        if (processHasState_) state_ = reply.at("state");
        return reply;
    };
    return thread_.post(roundTrip).get();
}

void PythonWorker::setState(const std::string& state) {
    if (state != state_) processHasState_ = false;
    state_ = state;
}

/// Sends any reward state and log history that the process does not have yet.
void PythonWorker::prepareCall(const std::string& where, const std::stop_token& stop) {
    const auto& history = host_.logHistory;
    if (processHasState_ && historySent_ == history.size()) return;
    const size_t from = std::min(historySent_, history.size());
    Json request{{"do", "restore"},
                 {"state", processHasState_ ? Json() : Json(*state_)},
                 {"history_from", from},
                 {"history", Json::array()}};
    for (size_t i = from; i < history.size(); ++i) request["history"].push_back(Json::parse(history[i]));
    const Json reply = exchange(request, secondsToLoad(settings_.timeout), where, stop);
    if (reply.contains("error")) throw failure(reply.at("where"), reply.at("error"), reply.at("hint"));
    historySent_ = history.size();
}

void PythonWorker::start(const std::string& where, const std::stop_token& stop) {
    const auto file = originalFileOf(settings_);
    process_ = startPython(settings_, code_, where);
    group_ = process_->processId();
    logVerbose("python", "process ", group_, " of ", inQuotes(settings_.python), " serves ", file.string());

    const Json load{{"do", "load"},
                    {"file", file.string()},
                    {"modules", encodeModules(code_)},
                    {"seed", RandomKey(host_.seed, Purpose::Reward).bits(0)},
                    {"debug", debugging()},
                    {"verbose", verbose()}};
    const Json reply = exchange(load, secondsToLoad(settings_.timeout), where, stop);
    if (reply.contains("error")) {
        kill();
        throw badInput(reply.at("where"), reply.at("error"), reply.at("hint"));
    }
    if (!state_) state_ = reply.at("state");
    processHasState_ = reply.at("state") == *state_;
    historySent_ = 0;
}

Json PythonWorker::exchange(const Json& request, double seconds, const std::string& where,
                            const std::stop_token& stop) {
    const auto began = std::chrono::steady_clock::now();
    output_.forgetLastLine();
    process_->write(QByteArray::fromStdString(dumpJson(request) + '\n'));
    while (true) {
        process_->waitForReadyRead(kPollMilliseconds);
        noteProgress();
        output_.forward(*process_, false);
        while (process_->canReadLine()) {
            const std::string line = process_->readLine().toStdString();
            if (line.starts_with(kReplyMark)) {
                output_.forward(*process_, true);
                logVerbose("python", where, ": ", request.at("do").get<std::string>(), " took ", timeSince(began));
                Json reply = parseJson(std::string_view(line).substr(kReplyMark.size()), where, "");
                decodeModules(reply.at("modules"), code_);
                return reply;
            }
            output_.logLine(line);
        }
        if (process_->state() == QProcess::NotRunning) {
            output_.forward(*process_, true);
            const std::string problem = concat(inQuotes(settings_.python), ' ', output_.describeExit(*process_));
            kill();
            if (request.at("do") != "load") throw failure(where, problem, "look for the cause in the reward's code");
            throw badInput(where, problem,
                           "check that it is Python 3.8 or newer and can import " + originalFileOf(settings_).string());
        }
        const bool timedOut = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() > seconds;
        if (timedOut || stop.stop_requested()) {
            // On this signal, the worker prints the stack of each of its threads.
            if (timedOut && debugging() && ::kill(-static_cast<pid_t>(group_), SIGUSR1) == 0) {
                process_->waitForFinished(kExitMilliseconds);
            }
            output_.forward(*process_, true);
            kill();
            throwIfStopped(stop);
            throw RewardTimeoutError(failure(where, concat("timed out after ", formatNumber(seconds), " s"),
                                             "look for a hang, or raise " + where + ".timeout"));
        }
    }
}

void PythonWorker::kill() {
    if (group_ > 0) ::kill(-static_cast<pid_t>(group_), SIGKILL);
    process_->waitForFinished();
    process_.reset();
}

}  // namespace cohort
