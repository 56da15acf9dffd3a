#pragma once

#include <QAction>

#include <future>
#include <memory>
#include <optional>

#include "support/testing.h"
#include "ui/main_window.h"

namespace cohort::testing {

inline constexpr auto kGoodProject = R"(name: sums
model: {name: "builtin:tiny"}
data: {train: "builtin:arithmetic", eval: "builtin:arithmetic"}
rewards: [{type: math}]
run: {steps: 120}
)";

/// The real window and runner, over an engine that says only what the test tells it to.
class ScriptedWindow {
public:
    explicit ScriptedWindow(std::string_view project = kGoodProject, std::vector<std::string> overrides = {});
    ~ScriptedWindow();
    ScriptedWindow(const ScriptedWindow&) = delete;
    ScriptedWindow& operator=(const ScriptedWindow&) = delete;

    template <typename Child>
    Child& find(const QString& name = {}) const {
        auto* child = window->findChild<Child*>(name);
        if (child == nullptr) qFatal("the window has no \"%s\"", qPrintable(name));
        return *child;
    }

    QAction& action(const QString& name) const { return find<QAction>(name); }

    /// Returns the command that reached the engine because of `cause`.
    Command begin(const std::function<void()>& cause);

    /// Presses Start, and returns the command that reached the engine.
    command::Train start();

    /// Presses Start, and reports that a run of 120 steps has begun.
    void startRun(std::vector<std::string> rewardNames = {"math"});

    void send(Event event) const { context_.send(std::move(event)); }
    void sendStep(int64_t step, Metrics metrics) const { send(event::StepFinished{step, 120, std::move(metrics), 75}); }
    bool stopRequested() const { return context_.stop.stop_requested(); }

    /// Ends the job, and returns once the window has heard.
    void finish(event::Finished finished = {});

    Scratch scratch;
    std::unique_ptr<MainWindow> window;

private:
    std::promise<std::pair<Command, JobContext>> begun_;
    std::optional<std::promise<event::Finished>> end_;
    std::future<event::Finished> ended_;
    JobContext context_;
};

/// The text of every label and text view that is showing in `widget`.
QString visibleText(const QWidget& widget);

Sample scoredSample(std::string text, double reward, double advantage, std::string reason, size_t tokens = 3,
                    FinishReason finish = FinishReason::Stop);

event::Completions completionsOf(int64_t step, std::vector<Group> groups, bool evaluation = false);

}  // namespace cohort::testing
