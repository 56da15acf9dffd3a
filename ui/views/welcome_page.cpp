#include "ui/views/welcome_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QPushButton>

#include "ui/widgets/theme.h"

namespace cohort {

WelcomePage::WelcomePage(const ProjectModel& project, const Actions& actions)
    : project_(project), actions_(actions), heading_(new PlainLabel), body_(new PlainLabel), button_(new QPushButton) {
    setObjectName("welcome");
    heading_->setFont(scaledFont(1.9, QFont::Bold));
    body_->setFont(scaledFont(1.1));
    body_->setWordWrap(true);
    body_->setAlignment(Qt::AlignCenter);
    body_->setFixedWidth(36 * fontMetrics().height());
    button_->setFont(scaledFont(1.2, QFont::Bold));
    button_->setIconSize({22, 22});
    button_->setMinimumSize(14 * fontMetrics().height(), 3 * fontMetrics().height());
    auto* hint = new PlainLabel("To open another project, drop its file on this window.", PlainLabel::Emphasis::Faint);

    auto* column = new QVBoxLayout(this);
    column->setSpacing(16);
    column->addStretch(2);
    for (QWidget* part :
         std::initializer_list<QWidget*>{new GlyphView(Glyph::Application, 80), heading_, body_, button_, hint}) {
        column->addWidget(part, 0, Qt::AlignHCenter);
    }
    column->addStretch(3);
    setFocusProxy(button_);

    connect(button_, &QPushButton::clicked, this, [this] { next_->trigger(); });
    connect(&project_, &ProjectModel::changed, this, &WelcomePage::refresh);
    refresh();
}

void WelcomePage::refresh() {
    const auto offer = [this](const QString& heading, const QString& body, QAction* action, const QString& label) {
        heading_->setText(heading);
        body_->setText(body);
        body_->setMinimumHeight(body_->heightForWidth(body_->width()));
        next_ = action;
        button_->setIcon(action->icon());
        button_->setText(label);
    };
    if (project_.project()) {
        offer("Ready to train",
              "Press Start and watch the reward rise. At each step the model answers a prompt several times, and "
              "learns from the answers that scored best. A model from the hub is downloaded the first time.",
              actions_.start, "Start training");
    } else if (project_.source()) {
        offer("Almost ready", "Mend the error above and save the file. Cohort reads it again when you come back.",
              actions_.edit, "Edit the project");
    } else {
        offer("Welcome to Cohort", "Open a project file, or make one with File ▸ New from Example.", actions_.open,
              "Open a project");
    }
}

}  // namespace cohort
