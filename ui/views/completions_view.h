#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/models/completions_model.h"
#include "ui/models/run_model.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QTreeView;

namespace cohort {

class PassageView;

/// The latest completions by group, beside the whole of the selected one.
/// It follows the run until the user selects or scrolls, and then holds still until asked to follow again.
class CompletionsView : public QWidget {
public:
    explicit CompletionsView(const RunModel& run);

private:
    void setUpTree();
    void holdWhenRead();
    const event::Completions& latest() const;
    void follow();
    void refresh();
    void showLatest();
    void showDetails();

    const RunModel& run_;
    CompletionsModel* model_;
    QComboBox* kind_;
    QLabel* caption_;
    QCheckBox* follow_;
    QTreeView* tree_;
    PassageView* details_;
    QTimer dwell_;  ///< Runs while the completions are too new to be replaced.
};

}  // namespace cohort
