#include "hub/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/files.h"

namespace cohort {

FileLock::FileLock(const std::filesystem::path& path, const std::function<void()>& onWait,
                   const std::stop_token& stop) {
    createFolders(path.parent_path());
    if (tryLock(path)) return;
    onWait();
    do {
        throwIfStopped(stop);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    } while (!tryLock(path));
}

FileLock::~FileLock() {
    ::close(descriptor_);
}

bool FileLock::tryLock(const std::filesystem::path& path) {
    constexpr mode_t kSharedWithGroup = 0664;
    descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, kSharedWithGroup);
    if (descriptor_ < 0) {
        const std::string reason = std::generic_category().message(errno);
        throw failure(path.string(), concat("cannot lock (", reason, ")"), "check its permissions, or set HF_HOME");
    }
    ::fchmod(descriptor_, kSharedWithGroup);

    // Where the file system has no locks the work goes on without: what it makes is checked by hash.
    const bool busy = ::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || errno == EINTR);
    // Some versions of filelock remove the file as they let go, and a lock on a removed file excludes nobody.
    struct stat status {};
    const bool removed = ::fstat(descriptor_, &status) == 0 && status.st_nlink == 0;
    if (!busy && !removed) return true;
    ::close(descriptor_);
    return false;
}

}  // namespace cohort
