#pragma once

#include <QListView>

#include "ui/inspect/step_groups.h"

namespace cohort {

class GroupListModel;

/// A step's groups, in two lines each: the prompt, and how its completions did.
class GroupList : public QListView {
public:
    GroupList();

    /// `step` may be null. No group is chosen afterwards.
    void setStep(std::shared_ptr<const StepGroups> step);

private:
    GroupListModel* groups_;
};

}  // namespace cohort
