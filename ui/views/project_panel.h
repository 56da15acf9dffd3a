#pragma once

#include "ui/models/project_model.h"
#include "ui/widgets/parts.h"

namespace cohort {

/// The open project's name and summary.
class ProjectPanel : public Card {
public:
    explicit ProjectPanel(const ProjectModel& project);
};

}  // namespace cohort
