#pragma once

#include "ui/widgets/parts.h"

class QListWidget;

namespace cohort {

class Workbench;

/// The job that runs and those that wait. It is hidden while there are none.
class QueueView : public Card {
public:
    explicit QueueView(Workbench& bench);

private:
    void refresh();
    void refreshActions();

    Workbench& bench_;
    Heading* heading_;
    QListWidget* list_;
    QAction* remove_;
    QAction* goOn_;
    QToolButton* goOnButton_;
};

}  // namespace cohort
