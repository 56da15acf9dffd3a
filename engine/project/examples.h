#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cohort {

/// The bundled examples, the default one first.
std::vector<std::string> exampleNames();

/// Writes an example as a new project file. A file that exists is never overwritten.
void writeExample(const std::string& name, const std::filesystem::path& file);

}  // namespace cohort
