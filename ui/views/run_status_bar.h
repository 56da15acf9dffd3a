#pragma once

#include <QStatusBar>

#include "ui/models/run_model.h"

class QLabel;
class QProgressBar;

namespace cohort {

/// What the engine is doing, how far it is, on which device and into which folder.
class RunStatusBar : public QStatusBar {
public:
    explicit RunStatusBar(const RunModel& run);

private:
    void refresh(const RunState& run);

    QLabel* activity_;
    QProgressBar* progress_;
    QLabel* steps_;
    QLabel* device_;
    QLabel* folder_;
};

}  // namespace cohort
