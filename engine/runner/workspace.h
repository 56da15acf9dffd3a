#pragma once

#include <filesystem>

namespace cohort {

/// The default example, in the user's data folder. It is written there if it is not there yet.
std::filesystem::path defaultExampleProject();

}  // namespace cohort
