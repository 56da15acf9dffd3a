#include "runner/workspace.h"

#include <QStandardPaths>

#include "base/files.h"
#include "project/examples.h"

namespace cohort {

std::filesystem::path defaultExampleProject() {
    const std::filesystem::path data =
        QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation).toStdString();
    const std::string name = exampleNames().front();
    std::filesystem::path file = data / "cohort" / (name + ".yaml");
    if (!std::filesystem::exists(file)) {
        createFolders(file.parent_path());
        writeExample(name, file);
    }
    return file;
}

}  // namespace cohort
