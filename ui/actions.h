#pragma once

class QAction;
class QMainWindow;
class QMenu;

namespace cohort {

/// Everything that the user can ask for. The window owns the actions and says what each does.
struct Actions {
    /// Makes the actions, and the window's menus and tool bar.
    explicit Actions(QMainWindow& window);

    QMenu* examples;  ///< Each entry's data is an example's name.
    QAction* open;
    QAction* reload;
    QAction* edit;
    QAction* start;
    QAction* stop;
    QAction* openRunFolder;
    QAction* plan;
    QAction* probe;
    QMenu* exports;  ///< Each entry's data is a list: the format, the end of a file's name, and any dtype.
    QAction* about;
    QAction* quit;
};

}  // namespace cohort
