#pragma once

#include <QSplitter>

#include "ui/models/run_model.h"

namespace cohort {

/// A run's curves, over its completions and log.
class RunPage : public QSplitter {
public:
    explicit RunPage(const RunModel& run);
};

}  // namespace cohort
