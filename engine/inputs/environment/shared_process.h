#pragma once

#include <mutex>

#include "core/base/sleep.h"
#include "inputs/environment/rpc_process.h"

namespace cohort {

/// The process that an environment's episodes share. It is started again once it has ended.
class SharedProcess {
public:
    /// Returns the running process. If there is none, one caller runs `start` while the others wait.
    template <typename Start>
    std::shared_ptr<RpcProcess> get(Start start, const std::stop_token& stop) {
        std::unique_lock lock(mutex_, std::try_to_lock);
        while (!lock.owns_lock()) {
            sleepUnlessStopped(std::chrono::milliseconds(1), stop);
            static_cast<void>(lock.try_lock());
        }
        if (!process_ || !process_->isRunning()) process_ = start();
        return process_;
    }

private:
    std::mutex mutex_;
    std::shared_ptr<RpcProcess> process_;
};

}  // namespace cohort
