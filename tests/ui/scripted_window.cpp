#include "scripted_window.h"

#include <QApplication>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTextEdit>

namespace cohort::testing {
namespace {

const bool kWidgetsRegistered = registerApplication([](int& argc, char** argv) {
    // The user's own settings are neither read nor written.
    static const Scratch kConfig;
    qputenv("XDG_CONFIG_HOME", kConfig.path().c_str());
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_QPA_PLATFORMTHEME", "");
    // Sizes follow the font, so it is the same on every machine.
    qputenv("QT_FONT_DPI", "96");
    auto application = std::make_unique<QApplication>(argc, argv);
    QApplication::setFont(QFont("DejaVu Sans", 9));
    QApplication::setQuitOnLastWindowClosed(false);
    return application;
});

}  // namespace

ScriptedWindow::ScriptedWindow(std::string_view project, std::vector<std::string> overrides)
    : window(std::make_unique<MainWindow>([this](const Command& command, const JobContext& context) {
          begun_.set_value({command, context});
          return ended_.get();
      })) {
    window->resize(1366, 768);
    window->show();
    if (!QTest::qWaitForWindowActive(window.get())) qFatal("the window did not show");
    window->openProject({scratch.write("project.yaml", project), std::move(overrides)});
}

ScriptedWindow::~ScriptedWindow() {
    if (end_) end_->set_value({});
    window.reset();
}

Command ScriptedWindow::begin(const std::function<void()>& cause) {
    begun_ = {};
    auto begun = begun_.get_future();
    ended_ = end_.emplace().get_future();
    cause();
    if (begun.wait_for(std::chrono::minutes(1)) != std::future_status::ready) {
        qFatal("no job started: %s", qPrintable(visibleText(*window)));
    }
    const auto [command, context] = begun.get();
    context_ = context;
    return command;
}

command::Train ScriptedWindow::start() {
    return std::get<command::Train>(begin([this] { action("start").trigger(); }));
}

void ScriptedWindow::startRun(std::vector<std::string> rewardNames) {
    start();
    createFolders(scratch / "runs/sums-001");
    send(event::RunStarted{scratch / "runs/sums-001", 0, 120, "CPU, 2 threads, bf16", std::move(rewardNames)});
}

void ScriptedWindow::finish(event::Finished finished) {
    end_->set_value(std::move(finished));
    end_.reset();
    if (!QTest::qWaitFor([this] { return action("open").isEnabled(); }, 60'000)) qFatal("the run did not end");
}

QString visibleText(const QWidget& widget) {
    QStringList texts;
    for (const QWidget* child : widget.findChildren<QWidget*>()) {
        if (!child->isVisible()) continue;
        if (const auto* label = qobject_cast<const QLabel*>(child)) texts << label->text();
        if (const auto* rich = qobject_cast<const QTextEdit*>(child)) texts << rich->toPlainText();
        if (const auto* plain = qobject_cast<const QPlainTextEdit*>(child)) texts << plain->toPlainText();
    }
    return texts.join('\n');
}

Sample scoredSample(std::string text, double reward, double advantage, std::string reason, size_t tokens,
                    FinishReason finish) {
    Sample sample;
    sample.tokens.resize(tokens);
    sample.finish = finish;
    sample.text = std::move(text);
    sample.scores.push_back({reward, std::move(reason)});
    sample.reward = reward;
    sample.advantage = advantage;
    return sample;
}

event::Completions completionsOf(int64_t step, std::vector<Group> groups, bool evaluation) {
    return {step, evaluation, std::make_shared<const std::vector<Group>>(std::move(groups))};
}

}  // namespace cohort::testing
