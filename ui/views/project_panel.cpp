#include "ui/views/project_panel.h"

#include <QBoxLayout>

#include "ui/widgets/passage_view.h"
#include "ui/widgets/theme.h"

namespace cohort {

ProjectPanel::ProjectPanel(const ProjectModel& project) {
    auto* name = new ElidedLabel;
    name->setFont(scaledFont(1.35, QFont::Bold));
    name->setContentsMargins(10, 8, 10, 0);
    auto* summary = new PassageView;
    summary->setObjectName("summary");
    summary->setAccessibleName("Project summary");

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(3, 3, 3, 3);
    column->setSpacing(0);
    column->addWidget(name);
    column->addWidget(summary, 1);
    setMinimumWidth(12 * fontMetrics().height());

    const auto refresh = [&project, name, summary] {
        name->setText(project.source() ? project.name().simplified() : "No project");
        summary->setPassages(project.summary());
    };
    connect(&project, &ProjectModel::changed, this, refresh);
    refresh();
}

}  // namespace cohort
