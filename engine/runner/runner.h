#pragma once

#include <QObject>

#include <functional>
#include <memory>
#include <stop_token>

#include "runner/commands.h"
#include "runner/events.h"

class QThread;

namespace cohort {

/// What a job sees of the outside: where its events go, and whether it should stop.
struct JobContext {
    std::function<void(Event)> send;
    std::stop_token stop;

    void activity(std::string text) const { send(event::Activity{std::move(text)}); }
    void info(std::string text) const { send(event::Message{event::Message::Level::Info, std::move(text)}); }
    void warn(std::string text) const { send(event::Message{event::Message::Level::Warning, std::move(text)}); }
};

/// Carries out a command on the calling thread. Throws Error or Stopped if it does not get to the end.
event::Finished execute(const Command& command, const JobContext& context);

/// The engine thread: commands in, events out. Events arrive on the thread that owns the Runner.
class Runner : public QObject {
    Q_OBJECT

public:
    using Engine = std::function<event::Finished(const Command&, const JobContext&)>;

    explicit Runner(Engine engine, QObject* parent = nullptr);

    /// Stops the job and waits for it.
    ~Runner() override;

    /// True from start() until the Finished event is delivered.
    bool busy() const { return busy_; }

    /// One job at a time: the Runner must not be busy.
    void start(Command command);

    /// Asks the job to stop. A run saves a checkpoint of its last whole step first.
    void stop();

Q_SIGNALS:
    void reported(const cohort::Event& event);

private:
    void deliver(const Event& event);

    Engine engine_;
    std::unique_ptr<QThread> thread_;  ///< The current or last job's.
    std::stop_source stop_;
    bool busy_ = false;
};

}  // namespace cohort
