#pragma once

#include <string>

#include "project/project.h"
#include "runner/commands.h"

namespace cohort {

/// The project file's text, or the text that stands in for it.
std::string sourceText(const command::Source& source);

/// The settings of a project, or of a run, with the overrides applied.
Project loadSource(const command::Source& source);

}  // namespace cohort
