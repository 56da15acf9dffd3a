#include "ui/models/run_watcher.h"

#include <algorithm>
#include <chrono>

namespace cohort {

RunWatcher::RunWatcher(Tell tell)
    : tell_(std::move(tell)), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void RunWatcher::wish(Wishes wishes) {
    const std::scoped_lock lock(mutex_);
    fresh_ = std::move(wishes);
    wished_.notify_all();
}

void RunWatcher::watch(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kPause(400);
    constexpr int kLooksBetweenSearches = 5;
    Wishes wishes;
    for (int looks = 0; !stop.stop_requested(); ++looks) {
        std::unique_lock lock(mutex_);
        if (wished_.wait_for(lock, stop, kPause, [this] { return fresh_.has_value(); })) {
            if (fresh_->serial != wishes.serial) watched_.clear();
            wishes = *std::exchange(fresh_, std::nullopt);
            looks = 0;
        }
        lock.unlock();
        look(wishes, looks % kLooksBetweenSearches == 0, stop);
    }
}

void RunWatcher::look(const Wishes& wishes, bool everywhere, const std::stop_token& stop) {
    std::set<std::filesystem::path> rest;
    if (everywhere) {
        rest = wishes.others;
        for (auto& folder : findRuns(wishes.root)) rest.insert(std::move(folder));
    }
    for (const auto& [folder, run] : watched_) {
        if (everywhere || run.summary.beingWritten) rest.insert(folder);
    }
    for (const auto& folder : wishes.whole) {
        if (!stop.stop_requested()) lookAt(folder, true, wishes.serial);
        rest.erase(folder);
    }
    for (const auto& folder : rest) {
        if (!stop.stop_requested()) lookAt(folder, false, wishes.serial);
    }
    if (everywhere) tell_(wishes.serial, std::nullopt);
}

void RunWatcher::lookAt(const std::filesystem::path& folder, bool whole, int64_t serial) {
    const RunLayout layout{folder};
    RunNews news{folder};
    if (!layout.exists()) {
        news.gone = true;
        if (watched_.erase(folder) > 0) tell_(serial, std::move(news));
        return;
    }
    Watched& run = watched_.try_emplace(folder, Watched{{folder}}).first->second;
    if (run.summary.refresh()) news.summary = run.summary;
    try {
        if (whole) {
            const bool first = !run.tail;
            if (first) run.tail.emplace(layout.metrics());
            MetricsTail::News metrics = run.tail->read();
            metrics.afresh = metrics.afresh || first;
            std::error_code missing;
            const auto bytes = std::filesystem::file_size(layout.findings(), missing);
            if (std::exchange(run.findingsBytes, bytes) != bytes || metrics.afresh)
                news.findings = readFindings(layout.findings());
            if (metrics.afresh || !metrics.added.columns.empty()) news.metrics = std::move(metrics);
        } else {
            news.released = std::exchange(run.tail, std::nullopt).has_value();
        }
    } catch (const std::exception&) {
        // The summary says why, or else the file was being replaced and the next look finds it.
        run.tail.reset();
    }
    if (news.summary || news.metrics || news.findings || news.released) tell_(serial, std::move(news));
}

}  // namespace cohort
