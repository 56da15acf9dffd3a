#include <QAbstractItemModelTester>
#include <QTextDocumentFragment>

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "scripted_window.h"
#include "ui/models/completions_model.h"
#include "ui/models/dashboard.h"

namespace cohort::testing {

class ModelsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void smoothingIsAWeightedMeanOfThePast() {
        // (2 + 4/2) / (1 + 1/2), then (9 + 2/2 + 4/4) / (1 + 1/2 + 1/4).
        const MetricPoints result = smoothed({{1, 4}, {2, 2}, {5, 9}}, 0.5);
        QCOMPARE(result[0].value, 4.0);
        QCOMPARE(result[1].value, 4 / 1.5);
        QCOMPARE(result[2].value, 11 / 1.75);
        QCOMPARE(result[2].step, 5.0);
    }

    void thinningKeepsOrderEndsAndExtremes() {
        const auto lower = [](const MetricPoint& a, const MetricPoint& b) { return a.value < b.value; };
        const auto notLater = [](const MetricPoint& a, const MetricPoint& b) { return b.step <= a.step; };
        for (uint64_t seed = 0; seed < 200; ++seed) {
            const RandomKey key(seed, Purpose::Task);
            MetricPoints points(1 + key.with(0).below(0, 300));
            for (size_t i = 0; i < points.size(); ++i) points[i] = {static_cast<double>(i), key.uniform(i)};
            const size_t buckets = 1 + key.with(0).below(1, 60);
            const MetricPoints thin = thinned(points, buckets);
            QVERIFY(thin.size() <= 2 * buckets + 2);
            QVERIFY(std::adjacent_find(thin.begin(), thin.end(), notLater) == thin.end());
            QCOMPARE(thin.front().step, points.front().step);
            QCOMPARE(thin.back().step, points.back().step);
            QCOMPARE(std::ranges::max(thin, lower).step, std::ranges::max(points, lower).step);
            QCOMPARE(std::ranges::min(thin, lower).step, std::ranges::min(points, lower).step);
        }
    }

    void aBurstOfStepsIsOneChange() {
        RunModel run;
        run.begin();
        int changes = 0;
        connect(&run, &RunModel::changed, this, [&] { ++changes; });
        for (int step = 1; step <= 1000; ++step) run.apply(event::StepFinished{step, 1000, {{"reward", 1}}, 0});
        QCOMPARE(changes, 0);
        QTRY_COMPARE(changes, 1);
        QCOMPARE(std::ssize(run.state().history.series("reward").points), 1000);
    }

    void headlineComparesTheFirstEvaluationWithTheLast() {
        RunState run;
        QCOMPARE(headlineFigures(run)[0].value, "–");
        run.history.add(0, {{"eval_reward", 0.25}});
        QCOMPARE(headlineFigures(run)[1].value, "–");
        run.history.add(1, {{"step_time", 1}, {"eval_reward", NAN}});
        run.history.add(2, {{"step_time", 2}, {"eval_reward", 0.75}});
        const HeadlineFigures figures = headlineFigures(run);
        QCOMPARE(figures[0].value, "0.25");
        QCOMPARE(figures[1].value, "0.75");
        QCOMPARE(figures[1].detail, "+0.5 at step 2");
        QCOMPARE(figures[2].value, "1.5 s");
    }

    void figuresIgnoreTheLocale() {
        QLocale::setDefault(QLocale::German);
        const QStringList figures{formatFigure(0.12549), formatFigure(1280.4), formatFigure(-0.0), formatSigned(3e-5)};
        QLocale::setDefault(QLocale::system());
        QCOMPARE(figures.join(' '), "0.125 1280 0 +3e-05");
    }

    void tooltipsShowMarkupAsText() {
        const QString text = "<b>bold</b> &amp;  <img src='x'>\nnext";
        QCOMPARE(QTextDocumentFragment::fromHtml(plainToolTip(text)).toPlainText(), text);
    }

    void aLongLineIsCutBetweenCharacters() {
        const QString line = oneLine(("a" + QString("語").repeated(500)).toStdString());
        QVERIFY(line.endsWith("語…"));
    }

    void completionsFormATreeOfGroups() {
        CompletionsModel model;
        const QAbstractItemModelTester tester(&model);
        Sample unscored = scoredSample("", 0, 0, "");
        unscored.reward.reset();
        unscored.scores = {{{}, ""}, {0.5, "tidy"}};
        const Sample cut = scoredSample("it is\n4", 1, 0.5, "right", 64, FinishReason::Length);
        model.setCompletions(completionsOf(3, {{0, {}, "system\nBe brief.\n2+2?\nanswer:", {cut, unscored}},
                                               {1, {}, "system\nBe brief.\n3+3?\nanswer:", {}}}),
                             {"math", "style"});
        const auto rowText = [&](int row, const QModelIndex& above) {
            QStringList cells;
            for (int i = 0; i < model.columnCount(); ++i) cells << model.index(row, i, above).data().toString();
            return cells.join('|');
        };
        QCOMPARE(rowText(1, {}), "… 3+3? ↵ answer:||||");
        QCOMPARE(rowText(0, model.index(0, 0)), "it is ↵ 4|1|+0.5|64, cut off|right");
        QCOMPARE(rowText(1, model.index(0, 0)), "(blank)|none|0|3|math: none · style: tidy");
        QCOMPARE(model.details(model.index(0, 0)).back().text, "system\nBe brief.\n2+2?\nanswer:");

        model.setCompletions(completionsOf(4, {{0, {}, "", {}}, {1, {}, "\n", {}}}), {});
        QCOMPARE(model.rowCount(), 2);
    }
};

COHORT_TEST(ModelsTest)

}  // namespace cohort::testing

#include "models_test.moc"
