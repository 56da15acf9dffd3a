#include "ui/start/examples.h"

#include <QMainWindow>

#include "project/examples.h"
#include "runner/workspace.h"
#include "ui/dialogs.h"
#include "ui/workbench.h"

namespace cohort {
namespace {

void openMade(Workbench& bench, const std::function<std::filesystem::path()>& make) {
    try {
        bench.open(make());
    } catch (const std::exception& error) {
        showProblem(&bench.window, "The project could not be made.", QString::fromUtf8(error.what()));
    }
}

}  // namespace

void openExample(Workbench& bench, const std::string& name) {
    openMade(bench, [&] { return exampleProject(name); });
}

void createFromExample(Workbench& bench, const std::string& name, const std::filesystem::path& folder) {
    const auto create = [&bench, name](const std::filesystem::path& file) {
        openMade(bench, [&] {
            writeExample(name, file);
            return file;
        });
    };
    chooseNewPath(&bench.window, "New Project", freePath(folder / (name + ".yaml")), kYamlFilter, create);
}

}  // namespace cohort
