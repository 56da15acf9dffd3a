#include "ui/views/run_status_bar.h"

#include <QProgressBar>

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "ui/models/wording.h"
#include "ui/widgets/parts.h"

namespace cohort {
namespace {

/// A progress bar counts in ints, which a download's bytes overflow.
constexpr int kProgressTicks = 1000;

int progressTicks(int64_t done, int64_t total) {
    if (total <= 0) return 0;
    return qRound(std::clamp(static_cast<double>(done) / static_cast<double>(total), 0.0, 1.0) * kProgressTicks);
}

QString stepsLine(const RunState& run) {
    if (!run.started) return {};
    std::string line = concat("Step ", run.step, " of ", run.totalSteps);
    if (run.phase == RunState::Phase::Running && std::isfinite(run.secondsLeft) && run.secondsLeft > 0) {
        line += ", " + formatDuration(run.secondsLeft) + " left";
    }
    return toQString(line);
}

}  // namespace

RunStatusBar::RunStatusBar(const RunModel& run)
    : activity_(new ElidedLabel),
      progress_(new QProgressBar),
      steps_(new PlainLabel),
      device_(new ElidedLabel({}, PlainLabel::Emphasis::Faint)),
      folder_(new ElidedLabel({}, PlainLabel::Emphasis::Faint)) {
    setSizeGripEnabled(false);
    setContentsMargins(0, 0, kCardGap, 0);
    progress_->setAccessibleName("Progress");
    progress_->setTextVisible(false);
    progress_->setFixedSize(160, 10);
    for (QLabel* label : {activity_, steps_, device_, folder_}) label->setContentsMargins(6, 2, 6, 2);
    // All are permanent: an open menu would hide any other.
    addPermanentWidget(activity_, 1);
    addPermanentWidget(steps_);
    addPermanentWidget(progress_);
    addPermanentWidget(device_);
    addPermanentWidget(folder_);

    connect(&run, &RunModel::changed, this, [this, &run] { refresh(run.state()); });
    refresh(run.state());
}

void RunStatusBar::refresh(const RunState& run) {
    activity_->setText(run.statusLine());
    steps_->setText(stepsLine(run));

    progress_->setVisible(run.busy() || run.started);
    progress_->setMaximum(run.busy() && !run.downloading() && !run.started ? 0 : kProgressTicks);
    progress_->setValue(run.downloading() ? progressTicks(run.activity.doneBytes, run.activity.totalBytes)
                                          : progressTicks(run.step, run.totalSteps));

    const event::RunStarted started = run.started.value_or(event::RunStarted());
    device_->setText(oneLine(started.device));
    folder_->setText(oneLine((started.folder.parent_path().filename() / started.folder.filename()).string()));
    folder_->setToolTip(plainToolTip(toQString(started.folder)));
    for (QLabel* label : {steps_, device_, folder_}) label->setVisible(run.started.has_value());
}

}  // namespace cohort
