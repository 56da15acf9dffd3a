#pragma once

#include "ui/actions.h"
#include "ui/models/project_model.h"
#include "ui/widgets/parts.h"

class QPushButton;

namespace cohort {

/// Stands where the curves will be, and says what to do next.
class WelcomePage : public Card {
public:
    WelcomePage(const ProjectModel& project, const Actions& actions);

private:
    void refresh();

    const ProjectModel& project_;
    const Actions& actions_;
    QLabel* heading_;
    QLabel* body_;
    QPushButton* button_;
    QAction* next_ = nullptr;
};

}  // namespace cohort
