#include "runner/stop_signals.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <QSocketNotifier>

#include <atomic>
#include <csignal>

namespace cohort {
namespace {

constexpr int kSignalStatusBase = 128;

// A signal handler can reach nothing but globals.
std::atomic<int> firstSignal = 0;
std::atomic<int> wakeUp = -1;
std::atomic<bool> repeatsExpected = false;

void onStopSignal(int number) {
    if (number == SIGTERM && repeatsExpected && firstSignal != 0) return;
    if (firstSignal.exchange(number) != 0) ::_exit(kSignalStatusBase + number);
    ::eventfd_write(wakeUp, 1);
}

}  // namespace

StopSignals::StopSignals(std::function<void()> onFirst) {
    repeatsExpected = underAScheduler();
    wakeUp = ::eventfd(0, EFD_CLOEXEC);
    notifier_ = std::make_unique<QSocketNotifier>(wakeUp, QSocketNotifier::Read);
    QObject::connect(notifier_.get(), &QSocketNotifier::activated, [this, call = std::move(onFirst)] {
        notifier_->setEnabled(false);
        call();
    });
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, onStopSignal);
}

StopSignals::~StopSignals() {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
    notifier_.reset();
    ::close(wakeUp);
}

bool StopSignals::underAScheduler() {
    return qEnvironmentVariableIsSet("SLURM_JOB_ID") || qEnvironmentVariableIsSet("TORCHELASTIC_RUN_ID");
}

std::optional<int> StopSignals::exitStatus() {
    return firstSignal == 0 ? std::nullopt : std::optional(kSignalStatusBase + firstSignal);
}

}  // namespace cohort
