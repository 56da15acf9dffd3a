#include "ui/main_window.h"

#include <QAction>
#include <QBoxLayout>
#include <QCloseEvent>
#include <QDialog>
#include <QDir>
#include <QMenu>
#include <QMimeData>
#include <QScreen>
#include <QStackedWidget>
#include <QUrl>

#include "project/examples.h"
#include "ui/dialogs.h"
#include "ui/job_dialog.h"
#include "ui/views/project_panel.h"
#include "ui/views/run_page.h"
#include "ui/views/run_status_bar.h"
#include "ui/views/welcome_page.h"
#include "ui/widgets/banner.h"

namespace cohort {
namespace {

constexpr int kWelcomePage = 0;
constexpr int kRunPage = 1;

std::optional<std::filesystem::path> draggedProject(const QMimeData& dragged) {
    const QList<QUrl> urls = dragged.urls();
    if (urls.size() != 1) return {};
    const QString file = urls.front().toLocalFile();
    if (!file.endsWith(".yaml", Qt::CaseInsensitive) && !file.endsWith(".yml", Qt::CaseInsensitive)) return {};
    return toPath(file);
}

/// Empty if a run can start.
QString whyNotStart(const ProjectModel& project, const RunState& run) {
    if (run.busy()) return "A run is in progress";
    if (!project.source()) return "Open a project first";
    return project.project() ? QString() : "The project has an error: " + project.error();
}

QString failureMessage(const RunState& run) {
    if (!run.finished || !run.failed()) return {};
    return run.finished->message.empty() ? "No reason was given." : toQString(run.finished->message);
}

}  // namespace

MainWindow::MainWindow(Runner::Engine engine)
    : engine_(std::move(engine)),
      runner_(engine_),
      actions_(*this),
      projectProblem_(new Banner("This project cannot start", {actions_.edit, actions_.reload})),
      runProblem_(new Banner("The run failed")),
      pages_(new QStackedWidget) {
    projectProblem_->setObjectName("projectProblem");
    runProblem_->setObjectName("runProblem");
    setCentralWidget(makeCentre());
    setStatusBar(new RunStatusBar(run_));
    setAcceptDrops(true);
    resize(QSize(1400, 900).boundedTo(screen()->availableSize() * 0.95));
    pages_->widget(kWelcomePage)->setFocus();

    connectActions();
    connect(&runner_, &Runner::reported, this, &MainWindow::receive);
    connect(&project_, &ProjectModel::changed, this, &MainWindow::refresh);
    connect(&run_, &RunModel::changed, this, &MainWindow::refresh);
    refresh();
}

void MainWindow::openProject(command::Source source) {
    if (runner_.busy()) return;
    run_.clear();
    project_.open(std::move(source));
}

void MainWindow::changeEvent(QEvent* event) {
    QMainWindow::changeEvent(event);
    // The user may be back from their editor.
    if (event->type() == QEvent::ActivationChange && isActiveWindow() && !runner_.busy()) project_.reload();
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(!runner_.busy());
    if (event->isAccepted() || quitWhenFinished_ || (quitQuestion_ && quitQuestion_->isVisible())) return;
    if (run_.state().phase == RunState::Phase::Stopping) {
        stopAndQuit();
    } else {
        quitQuestion_ = askToStopAndQuit(this, [this] { stopAndQuit(); });
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (runner_.busy() || !draggedProject(*event->mimeData())) return;
    // Never the move that a file manager may propose: it would delete the file.
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
    if (const auto file = draggedProject(*event->mimeData())) {
        openProject({*file, {}});
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

QWidget* MainWindow::makeCentre() {
    pages_->insertWidget(kWelcomePage, new WelcomePage(project_, actions_));
    pages_->insertWidget(kRunPage, new RunPage(run_));

    auto* work = new QWidget;
    auto* column = new QVBoxLayout(work);
    column->setContentsMargins({});
    column->setSpacing(kCardGap);
    column->addWidget(projectProblem_);
    column->addWidget(runProblem_);
    column->addWidget(pages_, 1);

    auto* split = new QSplitter;
    split->setContentsMargins(kCardGap, kCardGap, kCardGap, 0);
    split->setHandleWidth(kCardGap);
    split->addWidget(new ProjectPanel(project_));
    split->addWidget(work);
    split->setCollapsible(1, false);
    split->setStretchFactor(1, 1);
    split->setSizes({16 * fontMetrics().height(), 1});
    return split;
}

void MainWindow::connectActions() {
    const auto on = [this](const QAction* action, auto what) { connect(action, &QAction::triggered, this, what); };
    on(actions_.open, [this] {
        chooseProjectToOpen(this, projectFolder(), [this](const std::filesystem::path& file) {
            openProject({file, {}});
        });
    });
    for (const QAction* example : actions_.examples->actions()) {
        on(example, [this, example] { createFromExample(example->data().toString().toStdString()); });
    }
    on(actions_.reload, [this] { project_.reload(); });
    on(actions_.edit, [this] {
        if (const auto& source = project_.source()) openWithDesktop(this, source->path);
    });
    on(actions_.start, &MainWindow::start);
    on(actions_.stop, &MainWindow::stop);
    on(actions_.openRunFolder, [this] {
        if (const auto& started = run_.state().started) openWithDesktop(this, started->folder);
    });
    on(actions_.plan,
       [this] { new JobDialog(this, "Memory Plan", engine_, command::Plan{project_.source().value()}); });
    on(actions_.probe, [this] { new JobDialog(this, "System Report", engine_, command::Probe{}); });
    for (const QAction* choice : actions_.exports->actions()) {
        on(choice, [this, choice] { exportRun(choice->data().toStringList()); });
    }
    on(actions_.about, [this] { showAbout(this); });
    on(actions_.quit, &QWidget::close);
}

void MainWindow::refresh() {
    const RunState& run = run_.state();
    const bool hasFile = project_.source().has_value();
    const QString obstacle = whyNotStart(project_, run);
    actions_.start->setEnabled(obstacle.isEmpty());
    actions_.start->setToolTip(obstacle.isEmpty() ? actions_.start->whatsThis() : plainToolTip(obstacle));
    actions_.stop->setEnabled(run.phase == RunState::Phase::Running);
    actions_.open->setEnabled(!run.busy());
    actions_.examples->setEnabled(!run.busy());
    actions_.reload->setEnabled(hasFile && !run.busy());
    actions_.edit->setEnabled(hasFile);
    actions_.openRunFolder->setEnabled(run.started.has_value());
    actions_.plan->setEnabled(obstacle.isEmpty());
    actions_.probe->setEnabled(!run.busy());
    actions_.exports->setEnabled(run.started && run.step > 0 && !run.busy());

    // In a title "[*]" marks where unsaved changes are flagged, unless it is doubled.
    setWindowTitle(hasFile ? project_.name().replace("[*]", "[*][*]") + " – Cohort" : "Cohort");
    projectProblem_->setMessage(project_.error());
    runProblem_->setMessage(failureMessage(run));
    pages_->setCurrentIndex(run.phase == RunState::Phase::None ? kWelcomePage : kRunPage);
}

std::filesystem::path MainWindow::projectFolder() const {
    const auto& source = project_.source();
    return source ? source->path.parent_path() : toPath(QDir::currentPath());
}

void MainWindow::createFromExample(const std::string& name) {
    std::error_code ignored;
    auto suggestion = projectFolder() / (name + ".yaml");
    for (int copy = 2; std::filesystem::exists(suggestion, ignored); ++copy) {
        suggestion.replace_filename(name + '-' + std::to_string(copy) + ".yaml");
    }
    chooseProjectToCreate(this, suggestion, [this, name](const std::filesystem::path& file) {
        try {
            writeExample(name, file);
            openProject({file, {}});
        } catch (const std::exception& error) {
            showProblem(this, "The project could not be made.", QString::fromUtf8(error.what()));
        }
    });
}

void MainWindow::exportRun(const QStringList& choice) {
    const std::filesystem::path run = run_.state().started.value().folder;
    const auto suggestion = projectFolder() / (run.filename().string() + choice.at(1).toStdString());
    chooseExportPath(this, suggestion, [this, run, choice](const std::filesystem::path& out) {
        command::Export job{{run, {}}, choice.at(0).toStdString(), out};
        if (choice.size() > 2) job.dtype = choice.at(2).toStdString();
        new JobDialog(this, "Export", engine_, job);
    });
}

void MainWindow::start() {
    project_.reload();
    const auto& source = project_.source();
    if (runner_.busy() || !source || !project_.project()) return;
    run_.begin();
    runner_.start(command::Train{*source, std::nullopt});
}

void MainWindow::stop() {
    runner_.stop();
    run_.markStopping();
}

void MainWindow::stopAndQuit() {
    if (runner_.busy()) {
        quitWhenFinished_ = true;
        stop();
    } else {
        close();
    }
}

void MainWindow::receive(const Event& report) {
    run_.apply(report);
    if (runner_.busy()) return;
    if (quitQuestion_) quitQuestion_->reject();
    // If the checkpoint could not be saved, the window stays to say so.
    if (std::exchange(quitWhenFinished_, false) && !run_.state().failed()) close();
}

}  // namespace cohort
