#include "ui/models/run_model.h"

#include <chrono>

#include "base/strings.h"
#include "ui/models/wording.h"

namespace cohort {

QString describeActivity(const event::Activity& activity) {
    if (activity.totalBytes == 0) return oneLine(activity.text) + "…";
    return oneLine(
        concat(activity.text, ": ", formatBytes(activity.doneBytes), " of ", formatBytes(activity.totalBytes)));
}

bool RunState::failed() const {
    using Outcome = event::Finished::Outcome;
    return finished && finished->outcome != Outcome::Done && finished->outcome != Outcome::Stopped;
}

QString RunState::statusLine() const {
    if (phase == Phase::None) return {};
    if (phase == Phase::Stopping) return step > 0 ? "Stopping: saving a checkpoint…" : "Stopping…";
    if (failed()) return "Failed";
    if (finished) return finished->outcome == event::Finished::Outcome::Done ? "Finished" : "Stopped";
    return activity.text.empty() ? "Starting…" : describeActivity(activity);
}

RunModel::RunModel() {
    pace_.setSingleShot(true);
    pace_.setInterval(std::chrono::milliseconds(250));
    connect(&pace_, &QTimer::timeout, this, &RunModel::changed);
}

void RunModel::clear() {
    state_ = RunState();
    Q_EMIT cleared();
    enter(RunState::Phase::None);
}

void RunModel::begin() {
    state_ = RunState();
    Q_EMIT cleared();
    enter(RunState::Phase::Running);
}

void RunModel::markStopping() {
    if (state_.phase == RunState::Phase::Running) enter(RunState::Phase::Stopping);
}

void RunModel::apply(const Event& report) {
    if (!pace_.isActive()) pace_.start();
    std::visit([this](const auto& what) { this->record(what); }, report);
}

void RunModel::record(const event::Activity& activity) {
    // Once steps begin, the same few activities repeat and would bury everything else.
    if (!state_.started && activity.text != state_.activity.text) {
        Q_EMIT logged(Severity::Info, toQString(activity.text));
    }
    state_.activity = activity;
}

void RunModel::record(const event::Message& message) {
    const bool warning = message.level == event::Message::Level::Warning;
    if (warning) ++state_.warnings;
    Q_EMIT logged(warning ? Severity::Warning : Severity::Info, toQString(message.text));
}

void RunModel::record(const event::RunStarted& started) {
    state_.started = started;
    state_.step = started.stepsDone;
    state_.totalSteps = started.totalSteps;
    Q_EMIT logged(Severity::Info,
                  toQString(concat("Training on ", started.device, ", into ", started.folder.string())));
}

void RunModel::record(const event::Completions& completions) {
    (completions.evaluation ? state_.heldOut : state_.training) = completions;
}

void RunModel::record(const event::StepFinished& step) {
    state_.step = step.step;
    state_.totalSteps = step.totalSteps;
    state_.secondsLeft = step.secondsLeft;
    state_.history.add(step.step, step.metrics);
    if (const auto heldOut = step.metrics.find("eval_reward"); heldOut != step.metrics.end()) {
        Q_EMIT logged(Severity::Info,
                      "Step " + QString::number(step.step) + ": held-out reward " + formatFigure(heldOut->second));
    }
}

void RunModel::record(const event::Output& output) {
    Q_EMIT logged(Severity::Info, toQString(output.line));
}

void RunModel::record(const event::Finished& finished) {
    state_.finished = finished;
    enter(RunState::Phase::Ended);
    Q_EMIT logged(state_.failed() ? Severity::Error : Severity::Info,
                  finished.message.empty() ? state_.statusLine() : toQString(finished.message));
}

void RunModel::enter(RunState::Phase phase) {
    state_.phase = phase;
    pace_.stop();
    Q_EMIT changed();
}

}  // namespace cohort
