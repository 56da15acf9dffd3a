#include "ui/views/run_page.h"

#include <QTabWidget>

#include "ui/views/completions_view.h"
#include "ui/views/curves_view.h"
#include "ui/views/log_view.h"
#include "ui/widgets/parts.h"

namespace cohort {

RunPage::RunPage(const RunModel& run) : QSplitter(Qt::Vertical) {
    auto* tabs = new QTabWidget;
    tabs->addTab(new CompletionsView(run), "&Completions");
    const int logTab = tabs->addTab(new LogView(run), "Lo&g");
    connect(&run, &RunModel::changed, tabs, [&run, tabs, logTab] {
        const int64_t warnings = run.state().warnings;
        const QString title = warnings > 0 ? "Lo&g (" + counted(warnings, "warning") + ')' : "Lo&g";
        if (title != tabs->tabText(logTab)) tabs->setTabText(logTab, title);
    });

    addWidget(new CurvesView(run));
    addWidget(tabs);
    setHandleWidth(kCardGap);
    setChildrenCollapsible(false);
    setSizes({6000, 4000});
}

}  // namespace cohort
