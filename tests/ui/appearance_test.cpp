// Walks through the window's states in each theme and size. With COHORT_SCREENSHOTS=FOLDER it saves a picture of each.
#include <QLabel>
#include <QTabWidget>

#include <cmath>

#include "base/random.h"
#include "scripted_window.h"
#include "ui/widgets/theme.h"

namespace cohort::testing {

class AppearanceTest : public QObject {
    Q_OBJECT

    static Group sumGroup(int a, int b) {
        const std::string sum = concat(a + b);
        return {0,
                Tokens(41),
                concat("<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n<|im_start|>user\nWhat is ", a,
                       " + ", b, "?<|im_end|>\n<|im_start|>assistant\n"),
                {scoredSample(concat(a, " + ", b, " = ", sum), 1, 0.866, "found " + sum, 11),
                 scoredSample("To add these numbers, we line them up.\n\n1. Start with the ones, and then carry the", 0,
                              -0.866, "found 1, expected " + sum, 64, FinishReason::Length),
                 scoredSample("The answer is " + sum + ".", 1, 0.866, "found " + sum, 8),
                 scoredSample("I am not sure.", 0, -0.866, "no number", 6)}};
    }

    static void sendLearningCurve(const ScriptedWindow& ui, int steps, bool withKl) {
        ui.sendStep(0, {{"eval_reward", 0.14}});
        for (int step = 1; step <= steps; ++step) {
            const RandomKey key = RandomKey(1, Purpose::Task).with(step);
            const auto noise = [&](uint64_t draw) { return 2.5 * (key.uniform(draw) - key.uniform(draw + 10)); };
            const double skill = 0.14 + 0.65 * (1 - std::exp(-step / 30.0));
            const double reward = std::clamp(std::round(16 * (skill + 0.12 * noise(0))) / 16, 0.0, 1.0);
            Metrics metrics{{"reward", reward},
                            {"rewards/math/mean", reward},
                            {"rewards/tidy/mean", skill + 0.05 * noise(1)},
                            {"loss", 1e-8 * noise(2)},
                            {"grad_norm", 0.6 * std::exp(0.4 * noise(3))},
                            {"completions/mean_length", 60 - 60 * skill + 3 * noise(4)},
                            {"entropy", 1.4 - skill + 0.08 * noise(5)},
                            {"frac_reward_zero_std", std::floor(2.4 * skill * key.uniform(20)) / 2},
                            {"step_time", 1.4 + 0.1 * key.uniform(21)}};
            if (withKl) metrics["kl"] = 0.0004 * step * (1 + key.uniform(22));
            if (step % 20 == 0) metrics["eval_reward"] = skill - 0.03;
            ui.sendStep(step, metrics);
        }
        ui.send(completionsOf(steps, {sumGroup(23, 45), sumGroup(18, 7)}));
    }

    /// Waits for `text`, then checks that nothing has forced the window to grow and that no wrapped text is cut off.
    static void look(const ScriptedWindow& ui, const QString& state, const QString& text) {
        QFETCH(const QSize, size);
        QTRY_VERIFY(visibleText(*ui.window).contains(text));
        QTest::qWait(20);
        if (const QString folder = qEnvironmentVariable("COHORT_SCREENSHOTS"); !folder.isEmpty()) {
            QTest::qWait(200);
            QVERIFY(ui.window->grab().save(folder + '/' + QTest::currentDataTag() + '-' + state + ".png"));
        }
        QCOMPARE(ui.window->size(), size);
        for (const QLabel* label : ui.window->findChildren<QLabel*>()) {
            if (!label->isVisible() || !label->wordWrap()) continue;
            QVERIFY2(label->heightForWidth(label->width()) <= label->height(), qPrintable(label->text()));
        }
    }

private Q_SLOTS:
    void cleanup() { applyTheme(Theme::System); }

    void everyStateFits_data() {
        QTest::addColumn<int>("theme");
        QTest::addColumn<QSize>("size");
        QTest::addColumn<bool>("manyPlots");
        QTest::newRow("system-1024") << static_cast<int>(Theme::System) << QSize(1024, 640) << false;
        QTest::newRow("dark-1024") << static_cast<int>(Theme::Dark) << QSize(1024, 640) << true;
        QTest::newRow("light-1366") << static_cast<int>(Theme::Light) << QSize(1366, 768) << false;
        QTest::newRow("dark-1920") << static_cast<int>(Theme::Dark) << QSize(1920, 1080) << true;
    }

    void everyStateFits() {
        QFETCH(const int, theme);
        QFETCH(const QSize, size);
        QFETCH(const bool, manyPlots);
        ScriptedWindow ui(kGoodProject, {"model.name=HuggingFaceTB/SmolLM2-135M-Instruct"});
        ui.window->resize(size);
        applyTheme(static_cast<Theme>(theme));
        look(ui, "welcome", "Press Start");

        ui.start();
        ui.send(event::Activity{"Downloading model.safetensors", 112'000'000, 269'000'000});
        look(ui, "download", "112 MB");
        ui.finish();

        ui.startRun(manyPlots ? std::vector<std::string>{"math", "tidy"} : std::vector<std::string>{"math"});
        ui.send(event::Activity{"Sampling"});
        ui.send(event::Message{event::Message::Level::Warning, "3 rows are longer than data.max_prompt_tokens"});
        sendLearningCurve(ui, 86, manyPlots);
        look(ui, "running", "Step 86 of");

        ui.finish({event::Finished::Outcome::Failed,
                   "rewards.py:12: tidy raised an error\n" + QString("  in a deep call\n").repeated(30).toStdString()});
        ui.find<QTabWidget>().setCurrentIndex(1);
        look(ui, "failed", "tidy raised");

        ui.window->openProject({ui.scratch.write("bad.yaml", concat(kGoodProject, "rollout: {group_sise: 4}")), {}});
        look(ui, "bad-project", "group_sise");
    }

    void theChosenThemeIsRemembered() {
        const ScriptedWindow ui;
        for (QAction* action : ui.window->findChildren<QAction*>()) {
            if (action->text() == "&Dark Theme") action->trigger();
        }
        const Theme saved = savedTheme();
        saveTheme(Theme::System);
        QVERIFY(saved == Theme::Dark);
        QTRY_VERIFY(ui.window->palette().color(QPalette::Window).lightness() < 100);
    }
};

COHORT_TEST(AppearanceTest)

}  // namespace cohort::testing

#include "appearance_test.moc"
