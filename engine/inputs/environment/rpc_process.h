#pragma once

#include <QProcess>

#include <atomic>
#include <map>

#include "inputs/environment/event_thread.h"
#include "inputs/environment/replies.h"
#include "inputs/reward/python_process.h"

namespace cohort {

/// A child process that speaks JSON-RPC 2.0 on its standard input and output, one message a line. Any number of threads
/// may have requests in progress. Its process group ends with it.
class RpcProcess {
public:
    /// `start` returns a running process that leads its own group. `name` is what errors call it.
    RpcProcess(std::string name, const std::function<std::unique_ptr<QProcess>()>& start,
               std::function<void(std::string)> log);
    ~RpcProcess();
    RpcProcess(const RpcProcess&) = delete;
    RpcProcess& operator=(const RpcProcess&) = delete;

    /// Returns the whole response, which has `result` or `error`. A timeout or a stop cancels the request with MCP's
    /// `notifications/cancelled`. `action` is what a timeout calls the request.
    Json request(const std::string& method, const Json& params, const std::string& action, double seconds,
                 const std::stop_token& stop);
    void notify(const std::string& method, const Json& params);

    bool isRunning() const { return running_; }

    /// Ends the process. Requests in progress and later ones throw `reason`.
    void kill(const Error& reason);

private:
    // These run on `thread_`.
    void write(const Json& message);
    void readMessages();
    void receive(const std::string& line);
    void end(const Error& reason);

    std::string name_;
    ProcessOutput output_;
    std::unique_ptr<QProcess> process_;
    int64_t group_ = 0;
    std::map<int64_t, std::promise<Json>> pending_;
    std::optional<Error> ended_;
    std::atomic<bool> running_ = true;
    std::atomic<int64_t> nextId_ = 1;
    EventThread thread_;
};

}  // namespace cohort
