#include "inputs/environment/rpc_process.h"

#include <csignal>

namespace cohort {

RpcProcess::RpcProcess(std::string name, const std::function<std::unique_ptr<QProcess>()>& start,
                       std::function<void(std::string)> log)
    : name_(std::move(name)), output_(std::move(log)) {
    thread_.run([&] {
        process_ = start();
        QProcess* process = process_.get();
        group_ = process->processId();
        QObject::connect(process, &QProcess::readyReadStandardOutput, [this] { readMessages(); });
        QObject::connect(process, &QProcess::readyReadStandardError, [this] { output_.forward(*process_, false); });
        QObject::connect(process, &QProcess::finished, [this] {
            output_.forward(*process_, true);
            end(failure(kEnvironmentSection, concat(name_, ' ', output_.describeExit(*process_)),
                        "look for the cause in what it printed"));
        });
    });
}

RpcProcess::~RpcProcess() {
    thread_.run([this] {
        // The end of its input asks it to exit.
        process_->closeWriteChannel();
        process_->waitForFinished(kExitMilliseconds);
        end(failure(kEnvironmentSection, name_ + " was closed"));
        process_->waitForFinished();
        process_->disconnect();
        process_.reset();
    });
}

Json RpcProcess::request(const std::string& method, const Json& params, const std::string& action, double seconds,
                         const std::stop_token& stop) {
    throwIfStopped(stop);
    const int64_t id = nextId_++;
    auto response = thread_.run([&] {
        if (ended_) throw Error(*ended_);
        write({{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}});
        return pending_[id].get_future();
    });
    try {
        return awaitReply(std::move(response), action, seconds, stop);
    } catch (...) {
        if (thread_.run([&] { return pending_.erase(id); }) > 0) notify("notifications/cancelled", {{"requestId", id}});
        throw;
    }
}

void RpcProcess::notify(const std::string& method, const Json& params) {
    thread_.run([&] { write({{"jsonrpc", "2.0"}, {"method", method}, {"params", params}}); });
}

void RpcProcess::kill(const Error& reason) {
    thread_.run([&] { end(reason); });
}

void RpcProcess::write(const Json& message) {
    if (!ended_) process_->write(QByteArray::fromStdString(dumpJson(message) + '\n'));
}

void RpcProcess::readMessages() {
    while (process_->canReadLine()) {
        const std::string line = process_->readLine().toStdString();
        if (std::ssize(line) > kMaxReplyBytes) return end(oversizedReply(name_));
        receive(line);
    }
    if (process_->bytesAvailable() > kMaxReplyBytes) end(oversizedReply(name_));
}

void RpcProcess::receive(const std::string& line) {
    Json message;
    try {
        if (line.starts_with('{')) message = parseJson(line, name_, "");
    } catch (const Error&) {
        message = nullptr;
    }
    if (!message.contains("jsonrpc")) return output_.logLine(line);
    if (!message.contains("id")) return;

    const Json id = message.at("id");
    if (message.contains("method")) {
        if (message.at("method") == "ping") return write({{"jsonrpc", "2.0"}, {"id", id}, {"result", Json::object()}});
        return write({{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", -32601}, {"message", "Method not found"}}}});
    }
    if (!id.is_number_integer()) return output_.logLine(line);
    if (auto waiting = pending_.extract(id.get<int64_t>())) waiting.mapped().set_value(std::move(message));
}

void RpcProcess::end(const Error& reason) {
    if (ended_) return;
    ended_ = reason;
    running_ = false;
    if (group_ > 0) ::kill(-static_cast<pid_t>(group_), SIGKILL);
    for (auto& [id, response] : pending_) response.set_exception(std::make_exception_ptr(reason));
    pending_.clear();
}

}  // namespace cohort
