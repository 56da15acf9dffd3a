#include <QCheckBox>
#include <QComboBox>
#include <QScrollBar>
#include <QTextEdit>
#include <QTreeView>

#include <cmath>

#include "scripted_window.h"
#include "ui/widgets/custom_plot.h"

namespace cohort::testing {

class RunViewsTest : public QObject {
    Q_OBJECT

    static QCustomPlot& plotOf(const ScriptedWindow& ui, const QString& metric) {
        return *ui.find<QWidget>(metric).findChild<QCustomPlot*>();
    }

    static void sendAnswers(const ScriptedWindow& ui, int64_t step, bool evaluation = false) {
        Group group{0, {}, "2+2?", {}};
        for (int i = 0; i < 40; ++i) group.samples.push_back(scoredSample(concat("<b>", step, "/", i), 1, 0, "right"));
        ui.send(completionsOf(step, {group}, evaluation));
        ui.sendStep(step, {});
        QTRY_VERIFY(visibleText(*ui.window).contains(toQString(concat("Step ", step, " of"))));
    }

    static QString detailsOf(const ScriptedWindow& ui) { return ui.find<QTextEdit>("details").toPlainText(); }

private Q_SLOTS:
    void explainsWhyAFlatLossIsNormal() {
        ScriptedWindow ui;
        ui.startRun();
        ui.sendStep(1, {{"loss", 1e-9}, {"grad_norm", 0.8}, {"reward", 0.5}});
        ui.sendStep(2, {{"loss", -2e-9}, {"grad_norm", 0.7}, {"reward", 0.5}});
        ui.finish();
        const QString note = visibleText(ui.find<QWidget>("loss"));
        for (const char* part : {"flat loss near 0 is normal", "advantages sum to zero", "ratio is 1",
                                 "gradient is not zero", "Watch the reward"}) {
            QVERIFY2(note.contains(part), part);
        }
        // Rounding noise is drawn flat, as the note says.
        QVERIFY(plotOf(ui, "loss").yAxis->range().size() > 1e-3);
    }

    void heldOutRewardIsMarkedFromStepZero() {
        ScriptedWindow ui;
        ui.startRun();
        ui.sendStep(0, {{"eval_reward", 0.125}});
        ui.sendStep(1, {{"reward", 0.25}});
        ui.sendStep(2, {{"reward", 0.5}, {"eval_reward", 0.875}});
        ui.finish();
        const QCustomPlot& plot = plotOf(ui, "reward");
        QCOMPARE(plot.graph(0)->dataCount(), 2);
        QCOMPARE(plot.graph(2)->dataMainKey(0), 0.0);
        QCOMPARE(plot.graph(2)->dataMainValue(1), 0.875);
        QVERIFY(plot.xAxis->range().contains(0) && plot.yAxis->range().contains(0.875));
        QVERIFY(visibleText(ui.find<QWidget>("headline")).contains("+0.75 at step 2"));

        ui.startRun();
        QCOMPARE(plot.graph(0)->dataCount() + plot.graph(2)->dataCount(), 0);
    }

    void extraPlotsComeOnlyWithTheirMetrics() {
        ScriptedWindow ui;
        const auto has = [&](const char* metric) { return ui.window->findChild<QWidget*>(metric) != nullptr; };
        ui.startRun({"math", "tidy"});
        ui.sendStep(1, {{"kl", 0}, {"rewards/math/mean", 1}});
        ui.finish();
        QVERIFY(has("kl") && has("rewards/math/mean") && has("rewards/tidy/mean"));

        ui.startRun({"math"});
        ui.sendStep(1, {{"rewards/math/mean", 1}});
        ui.finish();
        QVERIFY(!has("kl") && !has("rewards/math/mean"));
    }

    void plotsTheGpuSensorsThatThereAre() {
        ScriptedWindow ui;
        ui.startRun();
        ui.sendStep(1, {{"gpu/utilization_percent", 93}, {"gpu/memory_used_bytes", 12.5e9}});
        ui.finish();
        QTRY_VERIFY(visibleText(ui.find<QWidget>("gpu/memory_used_bytes")).contains("12.5"));
        QVERIFY(plotOf(ui, "gpu/memory_used_bytes").yAxis->range().upper < 20);
        QVERIFY(plotOf(ui, "gpu/utilization_percent").yAxis->range().contains(100));
        QVERIFY(ui.window->findChild<QWidget*>("gpu/power_watts") == nullptr);
    }

    void survivesMissingAndWildMetrics() {
        ScriptedWindow ui;
        ui.startRun();
        int64_t step = 0;
        for (const double value : std::initializer_list<double>{NAN, 1.7e308, INFINITY, -1.7e308, 5e-324, 2}) {
            ui.sendStep(++step,
                        {{"grad_norm", value}, {"reward", value}, {"eval_reward", value}, {"step_time", value}});
            ui.sendStep(++step, {{"entropy", 5e-324}});
        }
        ui.send(event::Completions{step, false, nullptr});
        ui.finish();
        QVERIFY(visibleText(ui.find<QWidget>("grad_norm")).contains("2, 2 not finite"));
        for (QCustomPlot* plot : ui.window->findChildren<QCustomPlot*>()) {
            QVERIFY(QCPRange::validRange(plot->yAxis->range()));
            plot->replot();
        }
    }

    void aLongRunIsDrawnThinWithItsSpike() {
        ScriptedWindow ui;
        ui.startRun();
        for (int step = 1; step <= 100'000; ++step) ui.sendStep(step, {{"reward", step == 54'321 ? 50 : step % 2}});
        ui.finish();
        const QCustomPlot& plot = plotOf(ui, "reward");
        QVERIFY(plot.graph(0)->dataCount() < 2000);
        QVERIFY(plot.yAxis->range().contains(50) && plot.xAxis->range().contains(100'000));
    }

    void completionsHoldStillForAReader() {
        ScriptedWindow ui;
        ui.startRun();
        auto& tree = ui.find<QTreeView>();
        sendAnswers(ui, 1);
        sendAnswers(ui, 2);
        QTRY_VERIFY(detailsOf(ui).contains("<b>2/0"));

        const QModelIndex second = tree.model()->index(1, 0, tree.model()->index(0, 0));
        QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, tree.visualRect(second).center());
        sendAnswers(ui, 3);
        QVERIFY(detailsOf(ui).contains("<b>2/1"));
        QCOMPARE(tree.currentIndex().data().toString(), "<b>2/1");
        QVERIFY(visibleText(*ui.window).contains("the latest is step 3"));

        ui.find<QCheckBox>().click();
        QVERIFY(detailsOf(ui).contains("<b>3/0"));

        tree.verticalScrollBar()->triggerAction(QScrollBar::SliderPageStepAdd);
        const int scrolled = tree.verticalScrollBar()->value();
        sendAnswers(ui, 4);
        QVERIFY(scrolled > 0 && detailsOf(ui).contains("<b>3/0"));
        QCOMPARE(tree.verticalScrollBar()->value(), scrolled);

        ui.finish();
        ui.startRun();
        QCOMPARE(tree.model()->rowCount(), 0);
        QVERIFY(ui.find<QCheckBox>().isChecked());
    }

    void heldOutCompletionsAreKeptApart() {
        ScriptedWindow ui;
        ui.startRun();
        sendAnswers(ui, 1, true);
        sendAnswers(ui, 2);
        QTRY_VERIFY(detailsOf(ui).contains("<b>2/0"));
        ui.find<QComboBox>().setCurrentText("Held-out");
        QVERIFY(detailsOf(ui).contains("<b>1/0"));
        QVERIFY(!detailsOf(ui).contains("advantage"));
    }
};

COHORT_TEST(RunViewsTest)

}  // namespace cohort::testing

#include "run_views_test.moc"
