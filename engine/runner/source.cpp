#include "runner/source.h"

#include "base/files.h"
#include "project/project_file.h"
#include "run/layout.h"

namespace cohort {

std::string sourceText(const command::Source& source) {
    return source.text ? *source.text : readFile(projectFileOf(source.path));
}

Project loadSource(const command::Source& source) {
    const auto file = projectFileOf(source.path);
    return source.text ? parseProject(*source.text, file, source.overrides) : loadProject(file, source.overrides);
}

}  // namespace cohort
