#pragma once

#include <QSettings>

#include <filesystem>
#include <vector>

#include "project/project.h"

// What the window remembers from one launch to the next.

namespace cohort {

QSettings preferences();

/// The newest first. Files that have gone are left out.
std::vector<std::filesystem::path> recentProjects();
void addRecentProject(const std::filesystem::path& file);

/// In words, each piece of code that the project runs and each server that it sends to. Empty if there is none.
QStringList reachOf(const Project& project);

/// Trust is given to one project file for what it names. If it comes to name anything else, that needs trust anew.
bool isTrusted(const std::filesystem::path& file, const Project& project);
void trust(const std::filesystem::path& file, const Project& project);

}  // namespace cohort
