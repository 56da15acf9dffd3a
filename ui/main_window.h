#pragma once

#include <QMainWindow>
#include <QPointer>

#include "runner/runner.h"
#include "ui/actions.h"
#include "ui/models/project_model.h"
#include "ui/models/run_model.h"

class QDialog;
class QStackedWidget;

namespace cohort {

class Banner;

/// Joins the models, the views and the runner. The views read the models; only this class changes them.
class MainWindow : public QMainWindow {
public:
    explicit MainWindow(Runner::Engine engine);

    /// Does nothing during a run.
    void openProject(command::Source source);

    /// Closes without asking, once any run has saved its checkpoint.
    void stopAndQuit();

protected:
    void changeEvent(QEvent* event) override;
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QWidget* makeCentre();
    void connectActions();
    void refresh();

    std::filesystem::path projectFolder() const;
    void createFromExample(const std::string& name);
    void exportRun(const QStringList& choice);
    void start();
    void stop();
    void receive(const Event& report);

    ProjectModel project_;
    RunModel run_;
    Runner::Engine engine_;
    Runner runner_;
    Actions actions_;
    Banner* projectProblem_;
    Banner* runProblem_;
    QStackedWidget* pages_;
    QPointer<QDialog> quitQuestion_;
    bool quitWhenFinished_ = false;
};

}  // namespace cohort
