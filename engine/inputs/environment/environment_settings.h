#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "inputs/reward/reward_settings.h"

namespace cohort {

struct EnvironmentSettings {
    std::string type = "none";  ///< none, python, gym, openenv, mcp or builtin

    // python and gym
    std::filesystem::path file;
    std::vector<std::string> tools;  ///< For python alone.
    std::string factory;
    std::string python = "python3";       ///< An absolute file name, or a program on PATH.
    std::filesystem::path workingFolder;  ///< Loading a project sets its folder here. Also used by mcp.
    std::filesystem::path originalFile;   ///< If `file` is a run's copy, the original.

    std::string id;                    ///< gym
    std::string url;                   ///< openenv
    std::vector<std::string> command;  ///< mcp
    std::string name = "guess";        ///< builtin

    int maxTurns = 8;                  ///< The model's turns. The tool calls of the last one are not run.
    double timeout = 60;               ///< Seconds for each call.
    std::string onError = "stop";      ///< stop or skip
    int maxResultTokens = 1024;        ///< For everything that is appended after one turn.
    std::optional<int> maxConcurrent;  ///< The most episodes that are open at once.

    bool exists() const { return type != "none"; }

    /// Describes the user's code as a reward's, so that it is recorded and trusted in the same way.
    RewardSettings asRewardCode() const {
        RewardSettings code{.type = "python", .name = "environment", .file = file, .python = python};
        code.timeout = timeout;
        code.workingFolder = workingFolder;
        code.originalFile = originalFile;
        return code;
    }
};

/// The valid values of `name`.
std::vector<std::string> builtinEnvironments();

}  // namespace cohort
