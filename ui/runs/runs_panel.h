#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/models/task.h"
#include "ui/runs/run_tree.h"

class QLineEdit;
class QToolButton;

namespace cohort {

class PlainLabel;
class RunList;
class Workbench;

/// The list of runs, what can be done with one, and the queue.
class RunsPanel : public QWidget {
public:
    explicit RunsPanel(Workbench& bench);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void makeActions();
    QWidget* makeCard();
    void noteOutcome(JobId id, const Event& report);
    void readSweeps();
    void refreshSoon();
    void refresh();
    void refreshActions();

    /// The sweep that the current row is, or is a run of. Empty if there is none.
    std::filesystem::path chosenSweep() const;

    Workbench& bench_;
    RunList* list_;
    QLineEdit* filter_;
    PlainLabel* note_;
    QToolButton* clearButton_ = nullptr;
    QAction* resume_ = nullptr;
    QAction* fork_ = nullptr;
    QAction* export_ = nullptr;
    QAction* evaluate_ = nullptr;
    QAction* openFolder_ = nullptr;
    QAction* copyPath_ = nullptr;
    QAction* trash_ = nullptr;
    QAction* clear_ = nullptr;
    QAction* newSweep_ = nullptr;
    QAction* summary_ = nullptr;
    QAction* continue_ = nullptr;
    RunTreeFacts facts_;
    RunNodes nodes_;
    std::map<std::filesystem::path, int> homes_;  ///< The folders that hold runs, and how many, when sweeps were read.
    QTimer pace_;
    Task sweepReader_;
};

}  // namespace cohort
