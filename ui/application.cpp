#include "ui/application.h"

#include <QApplication>

#include <clocale>

#include "runner/stop_signals.h"
#include "ui/main_window.h"
#include "ui/widgets/icons.h"
#include "ui/widgets/theme.h"

namespace cohort {

int runWindow(int& argc, char** argv, const command::Source& project) {
    const QApplication application(argc, argv);
    // Qt has just adopted the user's locale, which may have a decimal comma.
    std::setlocale(LC_NUMERIC, "C");
    QApplication::setWindowIcon(iconOf(Glyph::Application));
    applyTheme(savedTheme());

    MainWindow window(execute);
    window.show();
    window.openProject(project);
    const StopSignals stopSignals([&] { window.stopAndQuit(); });
    const int status = QApplication::exec();
    return StopSignals::exitStatus().value_or(status);
}

}  // namespace cohort
