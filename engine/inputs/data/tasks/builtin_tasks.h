#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cohort {

/// Distinguishes the name of a built-in task from a file name.
inline constexpr std::string_view kBuiltinTaskPrefix = "builtin:";

/// Rows that are one empty user message, for an environment that makes its own problems.
inline constexpr std::string_view kEpisodesTask = "builtin:episodes";

/// The names include the prefix, as in `builtin:arithmetic`.
std::vector<std::string> builtinTaskNames();

/// Generates the `train` or `test` split of a task, as JSON Lines with the columns `prompt` and `answer`. The splits
/// share no prompt and do not depend on any seed.
std::string builtinTaskLines(const std::string& name, const std::string& split);

}  // namespace cohort
