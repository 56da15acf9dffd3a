#include "ui/playground/playground_page.h"

#include <QBoxLayout>
#include <QMenu>
#include <QStackedWidget>
#include <QTabBar>

#include "ui/controllers/actions.h"
#include "ui/models/navigator.h"
#include "ui/playground/episode_playground.h"
#include "ui/playground/playground_parts.h"
#include "ui/playground/prompt_playground.h"
#include "ui/playground/reward_playground.h"
#include "ui/widgets/action_spec.h"

namespace cohort {

PlaygroundPage::PlaygroundPage(ProjectModel& project, RunCatalog& runs, JobQueue& jobs, SourceGuard& guard,
                               Navigator& navigator, const Actions& actions) {
    auto* chooser = new PlaygroundRunChooser(project, runs);
    auto* tabs = new QTabBar;
    tabs->setObjectName("tryTabs");
    tabs->setAccessibleName("What to try");
    tabs->setDrawBase(false);
    tabs->setExpanding(false);
    auto* views = new QStackedWidget;

    auto* top = new QHBoxLayout;
    top->setSpacing(6);
    top->addWidget(tabs, 0, Qt::AlignBottom);
    top->addSpacing(3 * kCardGap);
    addLabeledField(*top, "Run", chooser);
    top->addStretch();
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(kCardGap);
    column->addLayout(top);
    column->addWidget(views, 1);

    QMenu* menu = actions.runMenu->addMenu("Try &It");
    const auto add = [&](const QString& title, const ActionSpec& spec, auto make) {
        QAction* action = makeAction(this, spec);
        menu->addSeparator();
        menu->addAction(action);
        QWidget* view = make();
        views->addWidget(view);
        connect(action, &QAction::triggered, this, [&navigator, tabs, view, index = tabs->addTab(title)] {
            navigator.show(Page::Playground);
            tabs->setCurrentIndex(index);
            view->setFocus();
        });
    };
    add("Prompt", {"tryPromptTab", "Try a &Prompt", "Prompt"},
        [&] { return new PromptPlayground(project, jobs, guard, actions, *chooser, *menu); });
    add("Rewards", {"tryRewardsTab", "Try Other Re&wards", "Rewards"},
        [&] { return new RewardPlayground(project, runs, guard, navigator, *chooser, *menu); });
    add("Environment", {"tryEpisodeTab", "Play the En&vironment", "Environment"},
        [&] { return new EpisodePlayground(guard, *chooser, *menu); });
    connect(tabs, &QTabBar::currentChanged, views, &QStackedWidget::setCurrentIndex);
    connect(
        actions.page(Page::Playground), &QAction::triggered, this,
        [views] {
            if (views->isVisible()) views->currentWidget()->setFocus();
        },
        Qt::QueuedConnection);
}

}  // namespace cohort
