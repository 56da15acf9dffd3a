#include "text/jinja/budget.h"

#include <ctime>

#include "base/strings.h"
#include "text/jinja/fault.h"

namespace cohort::jinja {
namespace {

constexpr size_t kStepsBetweenLooks = 1024;

thread_local Budget* threadBudget = nullptr;

/// Unlike the time of day, it stands still while the machine is busy with other work or asleep.
std::chrono::nanoseconds threadTime() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Budget::Budget(const Limits& limits) : limits_(limits), deadline_(threadTime() + limits.processorTime) {
    threadBudget = this;
}

Budget::~Budget() {
    threadBudget = nullptr;
}

void spend(size_t bytes) {
    if (threadBudget == nullptr) return;
    Budget& budget = *threadBudget;
    budget.spent_ += 1 + bytes / Budget::kBytesPerStep;
    if (budget.spent_ > budget.limits_.steps) {
        throw Fault(concat("the template takes more than its limit of ", budget.limits_.steps, " steps"));
    }
    if (budget.spent_ - budget.lastLookAtClock_ < kStepsBetweenLooks) return;
    budget.lastLookAtClock_ = budget.spent_;
    if (threadTime() >= budget.deadline_) {
        throw Fault(concat("the template takes more than its limit of ", budget.limits_.processorTime.count(), " s"));
    }
}

}  // namespace cohort::jinja
