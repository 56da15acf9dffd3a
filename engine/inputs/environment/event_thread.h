#pragma once

#include <QThread>

#include <future>
#include <memory>

namespace cohort {

/// A thread that runs Qt's event loop, so that processes and sockets are served while their callers block.
class EventThread {
public:
    EventThread() {
        context_.moveToThread(&thread_);
        thread_.start();
    }

    ~EventThread() {
        thread_.quit();
        thread_.wait();
    }

    EventThread(const EventThread&) = delete;
    EventThread& operator=(const EventThread&) = delete;

    /// Runs `work` on the thread, and returns its result or throws its exception. Never call it from that thread.
    template <typename Work>
    auto run(Work work) {
        const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
        auto result = task->get_future();
        QMetaObject::invokeMethod(
            &context_, [task] { (*task)(); }, Qt::QueuedConnection);
        return result.get();
    }

private:
    QThread thread_;
    QObject context_;
};

}  // namespace cohort
