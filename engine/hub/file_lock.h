#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>

namespace cohort {

/// Holds flock(2) on a file, as Python's filelock does. QLockFile means something else by a lock file.
class FileLock {
public:
    /// Waits for the lock. Calls `onWait` once if another holds it.
    FileLock(const std::filesystem::path& path, const std::function<void()>& onWait, const std::stop_token& stop);
    ~FileLock();
    FileLock(const FileLock&) = delete;
    FileLock& operator=(const FileLock&) = delete;

private:
    bool tryLock(const std::filesystem::path& path);

    int descriptor_ = -1;
};

}  // namespace cohort
