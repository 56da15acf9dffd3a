#include "ui/actions.h"

#include <QActionGroup>
#include <QMainWindow>
#include <QMenuBar>
#include <QToolBar>
#include <QToolButton>

#include <optional>

#include "project/examples.h"
#include "ui/models/wording.h"
#include "ui/widgets/icons.h"
#include "ui/widgets/theme.h"

namespace cohort {
namespace {

struct ActionSpec {
    QString name;
    QString menuText;
    QString buttonText;
    QString shortcut;
    std::optional<Glyph> glyph;
    QString help;
};

QAction* makeAction(QMainWindow& window, const ActionSpec& spec) {
    auto* action = new QAction(spec.menuText, &window);
    action->setObjectName(spec.name);
    action->setIconText(spec.buttonText);
    action->setShortcut(QKeySequence(spec.shortcut));
    if (spec.glyph) action->setIcon(iconOf(*spec.glyph));
    action->setWhatsThis(spec.help + " (" + action->shortcut().toString(QKeySequence::NativeText) + ')');
    action->setToolTip(action->whatsThis());
    return action;
}

QMenu* makeExamplesMenu(QMainWindow& window) {
    auto* menu = new QMenu("&New from Example", &window);
    menu->setObjectName("examples");
    menu->setIcon(iconOf(Glyph::New));
    menu->menuAction()->setIconText("New");
    menu->menuAction()->setToolTip("Make a project from a bundled example");
    for (const auto& name : exampleNames()) menu->addAction(toQString(name) + "…")->setData(toQString(name));
    if (!menu->isEmpty()) menu->actions().constFirst()->setShortcut(QKeySequence::New);
    return menu;
}

QMenu* makeExportsMenu(QMainWindow& window) {
    auto* menu = new QMenu("&Export", &window);
    menu->setObjectName("exports");
    const auto add = [&](const QString& text, const QStringList& data) { menu->addAction(text)->setData(data); };
    add("PEFT &Adapter…", {"adapter", "-adapter"});
    add("&Merged Transformers Model…", {"merged", "-merged"});
    add("&GGUF, 16 Bits…", {"gguf", "-f16.gguf", "f16"});
    add("GGUF, &8 Bits…", {"gguf", "-q8_0.gguf", "q8_0"});
    menu->addSeparator();
    add("&Rollouts as JSON Lines…", {"rollouts", "-rollouts.jsonl"});
    add("Rollouts for &NumPy…", {"rollouts", "-rollouts.npz"});
    add("Metrics as &CSV…", {"metrics", "-metrics.csv"});
    return menu;
}

void addThemeChoices(QMenu& menu) {
    auto* group = new QActionGroup(&menu);
    const auto addChoice = [&](const QString& text, Theme theme) {
        QAction* choice = group->addAction(text);
        choice->setCheckable(true);
        choice->setChecked(theme == savedTheme());
        QObject::connect(choice, &QAction::triggered, &menu, [theme] {
            applyTheme(theme);
            saveTheme(theme);
        });
    };
    addChoice("&System Theme", Theme::System);
    addChoice("&Light Theme", Theme::Light);
    addChoice("&Dark Theme", Theme::Dark);
    menu.addActions(group->actions());
}

void addMenus(QMenuBar& bar, const Actions& actions) {
    QMenu* file = bar.addMenu("&File");
    file->addActions({actions.examples->menuAction(), actions.open});
    file->addSeparator();
    file->addActions({actions.edit, actions.reload});
    file->addSeparator();
    file->addAction(actions.quit);

    QMenu* run = bar.addMenu("&Run");
    run->addActions({actions.plan, actions.start, actions.stop});
    run->addSeparator();
    run->addActions({actions.openRunFolder, actions.exports->menuAction()});

    addThemeChoices(*bar.addMenu("&View"));
    bar.addMenu("&Help")->addActions({actions.probe, actions.about});
}

void fillToolBar(QToolBar& bar, const Actions& actions) {
    bar.setMovable(false);
    bar.toggleViewAction()->setVisible(false);
    bar.setIconSize({20, 20});
    bar.setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    bar.addActions({actions.examples->menuAction(), actions.open, actions.edit, actions.reload});
    bar.addSeparator();
    bar.addActions({actions.start, actions.stop});
    bar.addSeparator();
    bar.addAction(actions.openRunFolder);
    if (auto* button = qobject_cast<QToolButton*>(bar.widgetForAction(actions.examples->menuAction()))) {
        button->setPopupMode(QToolButton::InstantPopup);
    }
}

}  // namespace

Actions::Actions(QMainWindow& window)
    : examples(makeExamplesMenu(window)),
      open(makeAction(window, {"open", "&Open Project…", "Open", "Ctrl+O", Glyph::Open, "Open a project file"})),
      reload(makeAction(window, {"reload", "&Reload", "Reload", "F5", Glyph::Reload, "Read the project file again"})),
      edit(makeAction(window, {"edit", "&Edit Project", "Edit", "Ctrl+E", Glyph::Edit, "Edit the project file"})),
      start(makeAction(window, {"start", "&Start", "Start", "Ctrl+R", Glyph::Start, "Start a new run"})),
      stop(makeAction(window, {"stop", "S&top", "Stop", "Ctrl+.", Glyph::Stop, "Save a checkpoint and stop"})),
      openRunFolder(makeAction(window, {"openRunFolder", "Open Run &Folder", "Run Folder", "Ctrl+Shift+O",
                                        Glyph::Folder, "Show this run's files"})),
      plan(makeAction(window, {"plan", "Plan &Memory", "Plan", "Ctrl+M", {}, "See whether the project fits"})),
      probe(makeAction(window, {"probe", "&System Report"})),
      exports(makeExportsMenu(window)),
      about(makeAction(window, {"about", "&About Cohort"})),
      quit(makeAction(window, {"quit", "&Quit", "Quit", "Ctrl+Q"})) {
    addMenus(*window.menuBar(), *this);
    fillToolBar(*window.addToolBar("Main"), *this);
}

}  // namespace cohort
