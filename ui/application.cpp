#include "ui/application.h"

#include <QApplication>

#include <clocale>

#include "runner/workspace.h"
#include "ui/dialogs.h"
#include "ui/main_window.h"
#include "ui/widgets/icons.h"
#include "ui/widgets/theme.h"

namespace cohort {
namespace {

void openDefaultExample(MainWindow& window, bool hasOverrides) {
    try {
        window.openProject({defaultExampleProject(), {}});
    } catch (const std::exception& error) {
        showProblem(&window, "The bundled example could not be written.", QString::fromUtf8(error.what()));
    }
    if (hasOverrides) {
        showProblem(&window, "--set was not applied.", "It changes a project named on the command line, and none was.");
    }
}

}  // namespace

int runWindow(int& argc, char** argv, const std::optional<std::filesystem::path>& project,
              const std::vector<std::string>& overrides) {
    const QApplication application(argc, argv);
    // Qt has just adopted the user's locale, which may have a decimal comma.
    std::setlocale(LC_NUMERIC, "C");
    QApplication::setWindowIcon(iconOf(Glyph::Application));
    applyTheme(savedTheme());

    MainWindow window(execute);
    window.show();
    if (project) {
        window.openProject({*project, overrides});
    } else {
        openDefaultExample(window, !overrides.empty());
    }
    return QApplication::exec();
}

}  // namespace cohort
