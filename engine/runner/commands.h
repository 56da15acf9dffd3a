#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace cohort::command {

/// A project file, or a run folder, and `section.key=VALUE` changes to its settings.
struct Source {
    std::filesystem::path path;
    std::vector<std::string> overrides;
};

struct Train {
    Source project;
    std::optional<std::filesystem::path> out;  ///< Empty: the next free runs/NAME-001 beside the project.
};

struct Resume {
    Source run;
    std::optional<int> steps;    ///< Go on to this total.
    bool acceptChanges = false;  ///< Go on although the model, the data or the reward code has changed.
};

struct Fork {
    Source run;
    int64_t step = 0;
    std::filesystem::path out;
};

struct Verify {
    Source run;
    std::optional<int64_t> from;
    std::optional<int64_t> to;
};

struct Diff {
    std::filesystem::path first;
    std::filesystem::path second;
};

struct Pin {
    std::filesystem::path run;
    int64_t step = 0;
    bool undo = false;
};

struct Init {
    std::optional<std::string> example;
    std::optional<std::filesystem::path> out;
};

struct Probe {
    bool json = false;
};

struct Plan {
    Source project;
    bool json = false;
};

struct Preview {
    Source project;
};

struct Score {
    Source source;
    std::filesystem::path file;
    bool rewardsOnly = false;
};

struct Export {
    Source run;
    std::string format;
    std::filesystem::path out;
    std::optional<int64_t> step;  ///< The run as it stood after this step. Empty: at its end.
    std::optional<std::string> dtype;
};

}  // namespace cohort::command

namespace cohort {

using Command =
    std::variant<command::Train, command::Resume, command::Fork, command::Verify, command::Diff, command::Pin,
                 command::Init, command::Probe, command::Plan, command::Preview, command::Score, command::Export>;

}  // namespace cohort
