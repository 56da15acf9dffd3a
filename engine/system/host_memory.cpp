#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "system/memory.h"

namespace cohort {
namespace {

/// The number after the word `key`, or the file's first word if there is no key.
std::optional<int64_t> numberIn(const std::filesystem::path& file, const std::string& key = {}) {
    std::ifstream in(file);
    for (std::string word; word != key && in >> word;) {
    }
    int64_t value = 0;
    return in >> value ? std::optional(value) : std::nullopt;
}

struct CgroupFiles {
    const char* controller;  ///< As /proc/self/cgroup has it.
    const char* mount;
    const char* limit;
    const char* usage;
    const char* statPrefix;
};

void applyCgroup(const CgroupFiles& files, std::filesystem::path group, HostMemory& memory) {
    // A limit on any group above this one holds too. Inside a container, only the top one is to be seen.
    for (;; group = group.parent_path()) {
        const std::filesystem::path folder = files.mount / group.relative_path();
        if (const auto limit = numberIn(folder / files.limit); limit && *limit < memory.total) {
            int64_t used = numberIn(folder / files.usage).value_or(0);
            // The kernel drops cached files before it kills anything.
            for (const char* cached : {"inactive_file", "active_file"}) {
                used -= numberIn(folder / "memory.stat", std::string(files.statPrefix) + cached).value_or(0);
            }
            memory = {*limit, std::clamp<int64_t>(*limit - used, 0, memory.available)};
        }
        if (!group.has_relative_path()) return;
    }
}

}  // namespace

HostMemory hostMemory() {
    constexpr CgroupFiles kVersion2{"::", "/sys/fs/cgroup", "memory.max", "memory.current", ""};
    constexpr CgroupFiles kVersion1{":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                    "memory.usage_in_bytes", "total_"};
    const auto bytesOf = [](const char* key) {
        return numberIn("/proc/meminfo", key).value_or(INT64_MAX >> 12) * 1024;
    };
    HostMemory memory{bytesOf("MemTotal:"), bytesOf("MemAvailable:")};
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        for (const CgroupFiles& files : {kVersion2, kVersion1}) {
            const std::string_view controller = files.controller;
            const size_t at = line.find(controller);
            if (at != std::string::npos) applyCgroup(files, line.substr(at + controller.size()), memory);
        }
    }
    return memory;
}

}  // namespace cohort
