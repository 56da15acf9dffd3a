#pragma once

#include <QObject>
#include <QTimer>

#include <optional>

#include "runner/events.h"
#include "ui/models/metric_history.h"

namespace cohort {

QString describeActivity(const event::Activity& activity);

/// What the engine has reported of the current or last run.
struct RunState {
    enum class Phase { None, Running, Stopping, Ended };

    Phase phase = Phase::None;
    event::Activity activity;
    std::optional<event::RunStarted> started;
    std::optional<event::Finished> finished;
    int64_t step = 0;
    int64_t totalSteps = 0;
    double secondsLeft = 0;
    int64_t warnings = 0;
    MetricHistory history;
    event::Completions training;  ///< The latest of each kind; `groups` is null until there is one.
    event::Completions heldOut;

    bool busy() const { return phase == Phase::Running || phase == Phase::Stopping; }
    bool downloading() const { return busy() && activity.totalBytes > 0; }
    bool failed() const;

    /// What is happening, or how it ended, in a line.
    QString statusLine() const;
};

/// Folds the engine's events into a RunState, and tells the views at a pace that they can keep.
class RunModel : public QObject {
    Q_OBJECT

public:
    enum class Severity { Info, Warning, Error };

    RunModel();

    const RunState& state() const { return state_; }

    /// Forgets the last run.
    void clear();
    void begin();
    void markStopping();
    void apply(const Event& report);

Q_SIGNALS:
    void cleared();

    /// At once when the phase changes; otherwise a few times a second, however fast events come.
    void changed();

    void logged(cohort::RunModel::Severity severity, const QString& text);

private:
    void record(const event::Activity& activity);
    void record(const event::Message& message);
    void record(const event::RunStarted& started);
    void record(const event::Completions& completions);
    void record(const event::StepFinished& step);
    void record(const event::Output& output);
    void record(const event::Finished& finished);
    void enter(RunState::Phase phase);

    RunState state_;
    QTimer pace_;
};

}  // namespace cohort
