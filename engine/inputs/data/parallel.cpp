#include "inputs/data/parallel.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/error.h"

namespace cohort {

void forEachIndex(int64_t begin, int64_t end, int threads, const std::stop_token& stop,
                  const std::function<void(int64_t)>& visit, int64_t block) {
    // Each thread needs its own heap, so more would gain little. Single items are requests, which mostly wait.
    const int64_t maxThreads = block > 1 ? 16 : threads;
    std::atomic<int64_t> next = begin;
    std::atomic<int64_t> failedAt = end;
    std::exception_ptr error;
    std::mutex mutex;
    const auto work = [&] {
        int64_t index = 0;
        try {
            // Blocks are taken in order, so every index below a failure is still visited.
            while ((index = next.fetch_add(block)) < failedAt) {
                for (const int64_t last = std::min(index + block, end); index < last; ++index) {
                    throwIfStopped(stop);
                    visit(index);
                }
            }
        } catch (...) {
            const std::lock_guard lock(mutex);
            if (index > failedAt) return;
            failedAt = index;
            error = std::current_exception();
        }
    };
    {
        std::vector<std::jthread> others;
        const int64_t wanted = std::min({int64_t{threads}, (end - begin) / block, maxThreads});
        try {
            while (std::ssize(others) + 1 < wanted) others.emplace_back(work);
        } catch (const std::system_error&) {
            // The threads that did start do all the work.
        }
        work();
    }
    if (error) std::rethrow_exception(error);
}

}  // namespace cohort
