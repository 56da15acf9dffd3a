#pragma once

#include <QWidget>

#include "ui/models/task.h"

class QStackedWidget;
class QTreeWidget;

namespace cohort {

class EmptyState;
struct Run;
class Workbench;

/// The current run's checkpoints, and what can be done with one.
class CheckpointsView : public QWidget {
public:
    explicit CheckpointsView(Workbench& bench);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void makeActions();
    void refresh();
    void refreshActions();
    void fillRows(const Run& run);
    void measure(const Run& run);
    void togglePin(const Run& run);

    /// The checkpoint that the user selected, or else the newest.
    std::optional<int64_t> chosen(const Run& run) const;
    int64_t stepToFork(const Run& run) const;

    Workbench& bench_;
    QTreeWidget* table_;
    EmptyState* empty_;
    QStackedWidget* pages_;
    QAction* pin_ = nullptr;
    QAction* resume_ = nullptr;
    QAction* fork_ = nullptr;
    QAction* verify_ = nullptr;
    QAction* export_ = nullptr;
    QAction* showRandom_ = nullptr;
    QAction* saveRandom_ = nullptr;
    QAction* restoreRandom_ = nullptr;
    std::filesystem::path folder_;
    std::optional<int64_t> selected_;
    std::map<int64_t, int64_t> sizes_;
    bool filling_ = false;
    Task measurer_;
    Task pinner_;
};

}  // namespace cohort
