#pragma once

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

struct Preview {
    Source project;
};

struct Score {
    Source source;
    std::filesystem::path file;
    bool rewardsOnly = false;
};

}  // namespace cohort::command

namespace cohort {

using Command = std::variant<command::Train, command::Preview, command::Score>;

}  // namespace cohort
