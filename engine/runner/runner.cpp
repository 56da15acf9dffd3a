#include "runner/runner.h"

#include <c10/util/Exception.h>

#include <QThread>

#include <new>

#include "base/error.h"
#include "runner/job_log.h"
#include "system/memory.h"
#include "train/out_of_memory.h"

namespace cohort {
namespace {

event::Finished runToTheEnd(const Runner::Engine& engine, const Command& command, const JobContext& context) {
    using Outcome = event::Finished::Outcome;
    try {
        const JobLog log(context);
        return engine(command, log.context());
    } catch (const Stopped&) {
        return {Outcome::Stopped, "Stopped"};
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::Differs) return {Outcome::Differs, error.what()};
        return {error.kind() == Error::Kind::BadInput ? Outcome::BadInput : Outcome::Failed, error.what()};
    } catch (const std::bad_alloc&) {
        return {Outcome::Failed, outOfMemory("", "").what()};
    } catch (const c10::OutOfMemoryError& error) {
        return {Outcome::Failed, outOfMemory("", error.what_without_backtrace()).what()};
    } catch (const c10::Error& error) {
        return {Outcome::Failed, debugging() ? error.what() : error.what_without_backtrace()};
    } catch (const std::exception& error) {
        return {Outcome::Failed, error.what()};
    }
}

}  // namespace

Runner::Runner(Engine engine, QObject* parent) : QObject(parent), engine_(std::move(engine)) {}

Runner::~Runner() {
    stop();
    if (thread_) thread_->wait();
}

void Runner::start(Command command) {
    if (busy_) throw std::logic_error("the engine already has a job");
    busy_ = true;
    stop_ = {};
    const auto send = [this](Event event) {
        QMetaObject::invokeMethod(
            this, [this, sent = std::move(event)] { deliver(sent); }, Qt::QueuedConnection);
    };
    if (thread_) thread_->wait();
    thread_.reset(QThread::create([this, job = std::move(command), context = JobContext{send, stop_.get_token()}] {
        context.send(runToTheEnd(engine_, job, context));
        releaseFreedMemory();
    }));
    thread_->setObjectName("engine");
    thread_->start();
}

void Runner::stop() {
    stop_.request_stop();
}

void Runner::deliver(const Event& event) {
    if (std::holds_alternative<event::Finished>(event)) busy_ = false;
    Q_EMIT reported(event);
}

}  // namespace cohort
