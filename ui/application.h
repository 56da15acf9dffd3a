#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cohort {

/// Shows the window until the user closes it, and returns the exit status. With no `project` it opens the bundled
/// example. `overrides` apply to `project` alone. No QCoreApplication may exist yet.
int runWindow(int& argc, char** argv, const std::optional<std::filesystem::path>& project,
              const std::vector<std::string>& overrides);

}  // namespace cohort
