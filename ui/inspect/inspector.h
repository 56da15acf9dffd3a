#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/inspect/step_groups.h"
#include "ui/models/run_catalog.h"
#include "ui/models/task.h"

class QStackedWidget;

namespace cohort {

class ElidedLabel;
class EmptyState;
class GroupList;
class GroupView;
class StepBar;
class Workbench;

/// The groups of the catalog's spot, or of the current run's latest step.
class Inspector : public QWidget {
public:
    explicit Inspector(Workbench& bench);

protected:
    void showEvent(QShowEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;

private:
    /// A file as it was in one edition of its run.
    struct Source {
        std::filesystem::path file;
        int64_t edition = 0;

        bool operator==(const Source&) const = default;
    };

    QWidget* makeStepPane();
    void connectStepBar();
    void connectControls();

    /// The step that should be shown. Empty if the run has none.
    std::optional<Spot> wanted() const;
    void goTo(std::optional<int64_t> step);
    void hold();
    void refresh();
    void refreshControls();
    void load(const Run& run, const Spot& spot);
    void present(std::shared_ptr<const StepGroups> step);
    void goToSpot();
    void say(const QString& heading, const QString& body);
    void sayWhyNothing(const Run* run);

    Workbench& bench_;
    StepBar* bar_;
    GroupList* groups_;
    ElidedLabel* caption_;
    QStackedWidget* pages_;
    EmptyState* empty_;
    GroupView* group_;

    std::filesystem::path folder_;
    std::optional<Spot> shown_;  ///< What `step_` or the problem on show belongs to.
    std::shared_ptr<const StepGroups> step_;
    Source source_;
    Source loading_;
    int64_t lastStepWhenRead_ = 0;
    bool spotIsNew_ = false;  ///< Its group and sample have yet to be shown.
    bool filling_ = false;    ///< The selection is changing, but not by the user's hand.
    QTimer dwell_;
    Task task_;
};

}  // namespace cohort
