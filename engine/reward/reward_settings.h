#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cohort {

struct RewardSettings {
    std::string type;
    std::string name;
    double weight = 1;

    // python
    std::filesystem::path file;
    std::string function;
    std::string python = "python3";       ///< An absolute file name, or a program on PATH.
    double timeout = 60;                  ///< Seconds a call.
    std::filesystem::path workingFolder;  ///< Loading a project fills in its folder. Empty: the folder of `file`.
    std::filesystem::path originalFile;   ///< If `file` is a copy, its source. The code sees this as `__file__`.

    // exact
    bool ignoreCase = false;

    // regex
    std::string pattern;
    std::string match = "search";  ///< search or full
};

inline std::string defaultRewardName(const RewardSettings& reward) {
    return reward.function.empty() ? reward.type : reward.function;
}

/// The values that `type` takes.
std::vector<std::string> rewardTypes();

}  // namespace cohort
