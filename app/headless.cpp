#include "headless.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <QCoreApplication>
#include <QSocketNotifier>

#include <atomic>
#include <clocale>
#include <csignal>

#include "arguments.h"
#include "console.h"
#include "runner/runner.h"

namespace cohort {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<int> firstSignal = 0;
std::atomic<int> wakeUp = -1;

void onSignal(int number) {
    if (firstSignal.exchange(number) != 0) ::_exit(kExitSignal + number);
    ::eventfd_write(wakeUp, 1);
}

int exitStatus(event::Finished::Outcome outcome) {
    switch (outcome) {
        case event::Finished::Outcome::Done:
            return kExitDone;
        case event::Finished::Outcome::Stopped:
            return kExitSignal + firstSignal;
        case event::Finished::Outcome::BadInput:
            return kExitBadInput;
        case event::Finished::Outcome::Differs:
            return kExitDiffers;
        case event::Finished::Outcome::Failed:
            break;
    }
    return kExitFailed;
}

}  // namespace

int runHeadless(int& argc, char** argv, const Command& command) {
    const QCoreApplication application(argc, argv);
    std::setlocale(LC_NUMERIC, "C");
    Console console;
    Runner runner(execute);

    wakeUp = ::eventfd(0, EFD_CLOEXEC);
    QSocketNotifier signalled(wakeUp, QSocketNotifier::Read);
    QObject::connect(&signalled, &QSocketNotifier::activated, [&] {
        signalled.setEnabled(false);
        console.note("Stopping. A second signal stops at once, without a checkpoint.");
        runner.stop();
    });
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, onSignal);

    QObject::connect(&runner, &Runner::reported, [&](const Event& event) {
        console.show(event);
        if (const auto* finished = std::get_if<event::Finished>(&event))
            QCoreApplication::exit(exitStatus(finished->outcome));
    });
    runner.start(command);
    const int status = QCoreApplication::exec();
    if (status != kExitDone || !console.lostOutput()) return status;
    console.note("error: standard output could not be written");
    return kExitFailed;
}

}  // namespace cohort
