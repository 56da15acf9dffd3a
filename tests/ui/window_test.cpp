#include <QDesktopServices>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QStatusBar>
#include <QTabWidget>

#include "scripted_window.h"

namespace cohort::testing {

class WindowTest : public QObject {
    Q_OBJECT

    using Outcome = event::Finished::Outcome;

public Q_SLOTS:
    void recordUrl(const QUrl& url) { opened_ << url.toLocalFile(); }

private:
    static void answer(const ScriptedWindow& ui, QMessageBox::ButtonRole role) {
        const auto& box = ui.find<QMessageBox>();
        for (QAbstractButton* button : box.buttons()) {
            if (box.buttonRole(button) == role) button->click();
        }
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    static void chooseFile(const ScriptedWindow& ui, const std::filesystem::path& file) {
        QDialog& dialog = ui.find<QFileDialog>();
        dialog.findChild<QLineEdit*>("fileNameEdit")->setText(toQString(file));
        dialog.accept();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    static bool drop(const ScriptedWindow& ui, const std::filesystem::path& file) {
        QMimeData dragged;
        dragged.setUrls({QUrl::fromLocalFile(toQString(file))});
        QDragEnterEvent enter({9, 9}, Qt::CopyAction, &dragged, Qt::LeftButton, {});
        QCoreApplication::sendEvent(ui.window.get(), &enter);
        if (!enter.isAccepted()) return false;
        QDropEvent release({9, 9}, Qt::CopyAction, &dragged, Qt::LeftButton, {});
        QCoreApplication::sendEvent(ui.window.get(), &release);
        return true;
    }

    QStringList opened_;

private Q_SLOTS:
    void aNewcomerIsToldToPressStart() {
        const ScriptedWindow ui;
        const QString text = visibleText(*ui.window);
        for (const char* part : {"Press Start", "builtin:tiny", "builtin:arithmetic", "LoRA rank 16", "math", "120"}) {
            QVERIFY2(text.contains(part), part);
        }
        QVERIFY(ui.action("start").isEnabled());
        QVERIFY(!ui.action("stop").isEnabled());
        QVERIFY(!ui.action("openRunFolder").isEnabled());
    }

    void aPlanIsShownAsTextAndCanBeCancelled() {
        ScriptedWindow ui(kGoodProject, {"seed=3"});
        const auto plan = std::get<command::Plan>(ui.begin([&] { ui.action("plan").trigger(); }));
        QCOMPARE(plan.project.overrides, std::vector<std::string>{"seed=3"});
        ui.send(event::Output{"<b>weights</b> 289 MB"});
        const QPointer<QDialog> dialog = &ui.find<QDialog>("job");
        QTRY_VERIFY(visibleText(*dialog).contains("<b>weights</b> 289 MB"));
        dialog->close();
        QVERIFY(ui.stopRequested() && dialog->isVisible());
        ui.finish({Outcome::Stopped});
        QTRY_VERIFY(dialog.isNull());
    }

    void aRunIsExportedOnceItHasEnded() {
        ScriptedWindow ui;
        const auto& menu = ui.find<QMenu>("exports");
        ui.startRun();
        ui.sendStep(1, {{"reward", 1}});
        QVERIFY(!menu.isEnabled() && !ui.action("probe").isEnabled());
        ui.finish();
        QVERIFY(menu.isEnabled());
        menu.actions().at(3)->trigger();
        const auto job = std::get<command::Export>(ui.begin([&] { chooseFile(ui, ui.scratch / "my model"); }));
        QCOMPARE(job.run.path, ui.scratch / "runs/sums-001");
        QCOMPARE(concat(job.format, ' ', job.dtype.value_or(""), ' ', job.out.filename().string()),
                 std::string("gguf q8_0 my model.gguf"));
        ui.finish({Outcome::BadInput, "the disk is full"});
        QTRY_VERIFY(visibleText(ui.find<QDialog>("job")).contains("Error: the disk is full"));
    }

    void aBadProjectDisablesStartUntilMended() {
        const ScriptedWindow ui(concat(kGoodProject, "rollout: {group_sise: 4}\n"));
        QVERIFY(visibleText(ui.find<QWidget>("projectProblem")).contains("group_sise"));
        QVERIFY(!ui.action("start").isEnabled());
        QVERIFY(ui.action("start").toolTip().contains("group_sise"));

        ui.scratch.write("project.yaml", kGoodProject);
        QTest::keyClick(ui.window.get(), Qt::Key_F5);
        QVERIFY(!ui.find<QWidget>("projectProblem").isVisible());
        QVERIFY(ui.action("start").isEnabled());
    }

    void startReadsTheFileAgain() {
        ScriptedWindow ui;
        ui.scratch.write("project.yaml", concat(kGoodProject, "lora: {rank: 7}\n"));
        QVERIFY(ui.start().project.path == ui.scratch / "project.yaml");
        QVERIFY(visibleText(*ui.window).contains("LoRA rank 7"));
        ui.finish();

        ui.scratch.write("project.yaml", "model: [");
        ui.action("start").trigger();
        QVERIFY(ui.find<QWidget>("projectProblem").isVisible());
        QVERIFY(!ui.action("stop").isEnabled());
    }

    void overridesStayWithTheirProject() {
        ScriptedWindow ui(kGoodProject, {"lora.rank=4"});
        QVERIFY(visibleText(*ui.window).contains("LoRA rank 4"));
        QVERIFY(ui.start().project.overrides == std::vector<std::string>{"lora.rank=4"});
        const auto other = ui.scratch.write("other.yaml", kGoodProject);
        QVERIFY(!drop(ui, other));
        ui.finish();

        QVERIFY(!drop(ui, ui.scratch.write("model.safetensors", "")));
        QVERIFY(drop(ui, other));
        QVERIFY(ui.find<QWidget>("welcome").isVisible());
        const command::Train train = ui.start();
        QVERIFY(train.project.path == other);
        QVERIFY(train.project.overrides.empty());
    }

    void opensAndCreatesProjects() {
        const ScriptedWindow ui;
        ui.action("open").trigger();
        chooseFile(ui, ui.scratch.write("other.yaml", kGoodProject));
        QVERIFY(visibleText(*ui.window).contains("other.yaml"));

        QAction* example = ui.find<QMenu>("examples").actions().constFirst();
        example->trigger();
        chooseFile(ui, ui.scratch / "fresh");
        QVERIFY(visibleText(*ui.window).contains("fresh.yaml"));
        QVERIFY(ui.action("start").isEnabled());

        example->trigger();
        chooseFile(ui, ui.scratch / "other.yaml");
        QVERIFY(ui.find<QMessageBox>().text().contains("other.yaml"));
        QCOMPARE(readFile(ui.scratch / "other.yaml"), std::string(kGoodProject));
    }

    void handsTheFileAndTheRunFolderToTheDesktop() {
        ScriptedWindow ui;
        ui.startRun();
        QTRY_VERIFY(ui.action("openRunFolder").isEnabled());
        QDesktopServices::setUrlHandler("file", this, "recordUrl");
        ui.action("edit").trigger();
        ui.action("openRunFolder").trigger();
        QDesktopServices::unsetUrlHandler("file");
        QCOMPARE(opened_,
                 QStringList({toQString(ui.scratch / "project.yaml"), toQString(ui.scratch / "runs/sums-001")}));
    }

    void statusFollowsDownloadsAndSteps() {
        ScriptedWindow ui;
        const auto status = [&] { return visibleText(*ui.window->statusBar()); };
        ui.start();
        ui.send(event::Activity{"Downloading model.safetensors", 3'000'000'000, 12'000'000'000});
        QTRY_VERIFY(status().contains("Downloading model.safetensors: 3.0 GB of 12 GB"));
        QCOMPARE(ui.find<QProgressBar>().text(), "25%");

        ui.send(event::RunStarted{ui.scratch / "runs/sums-001", 0, 120, "CPU, 2 threads, bf16", {"math"}});
        ui.send(event::Activity{"Sampling"});
        ui.sendStep(60, {});
        QTRY_VERIFY(status().contains("Step 60 of 120, 1:15 left"));
        for (const char* part : {"Sampling", "CPU, 2 threads, bf16", "runs/sums-001"}) QVERIFY(status().contains(part));
        QCOMPARE(ui.find<QProgressBar>().text(), "50%");
    }

    void stopAsksTheEngineAndWaits() {
        ScriptedWindow ui;
        ui.startRun();
        ui.action("stop").trigger();
        QVERIFY(ui.stopRequested());
        QVERIFY(visibleText(*ui.window->statusBar()).contains("Stopping"));
        QVERIFY(!ui.action("start").isEnabled());
        ui.finish({Outcome::Stopped, "Stopped at step 3"});
        QVERIFY(ui.action("start").isEnabled());
        QVERIFY(!ui.find<QWidget>("runProblem").isVisible());
    }

    void closingDuringARunAsksThenWaits() {
        ScriptedWindow ui;
        ui.startRun();
        QVERIFY(!ui.window->close());
        answer(ui, QMessageBox::RejectRole);
        QVERIFY(!ui.stopRequested());

        ui.action("quit").trigger();
        answer(ui, QMessageBox::AcceptRole);
        QVERIFY(ui.stopRequested());
        QVERIFY(!ui.window->close());
        ui.sendStep(7, {});
        QTRY_VERIFY(visibleText(*ui.window).contains("Step 7 of 120"));
        ui.finish({Outcome::Stopped, ""});
        QVERIFY(!ui.window->isVisible());
    }

    void aFailureWhileClosingIsStillShown() {
        ScriptedWindow ui;
        ui.startRun();
        ui.window->close();
        answer(ui, QMessageBox::AcceptRole);
        ui.finish({Outcome::Failed, "the disk is full"});
        QVERIFY(visibleText(*ui.window).contains("the disk is full"));
        QVERIFY(ui.window->close());
    }

    void aRunThatEndsWithdrawsTheQuestion() {
        ScriptedWindow ui;
        ui.startRun();
        ui.window->close();
        ui.finish();
        QTRY_VERIFY(ui.window->findChild<QMessageBox*>() == nullptr);
        QVERIFY(ui.window->isVisible());
    }

    void aFailedRunShowsItsMessageUntilTheNextStart() {
        ScriptedWindow ui;
        ui.start();
        ui.finish({Outcome::BadInput, "train.jsonl:14: no column \"<b>question</b>\""});
        QVERIFY(visibleText(ui.find<QWidget>("runProblem")).contains("train.jsonl:14: no column \"<b>question</b>\""));
        ui.start();
        QVERIFY(!ui.find<QWidget>("runProblem").isVisible());
    }

    void theLogCountsWarnings() {
        ScriptedWindow ui;
        ui.startRun();
        ui.send(event::Message{event::Message::Level::Warning, "<i>3 rows</i> were left out"});
        ui.finish();
        auto& tabs = ui.find<QTabWidget>();
        QVERIFY(tabs.tabText(1).endsWith("(1 warning)"));
        tabs.setCurrentIndex(1);
        QVERIFY(visibleText(tabs).contains("Warning: <i>3 rows</i> were left out"));
    }

    void noLabelReadsMarkup() {
        ScriptedWindow ui(kGoodProject, {"model.revision=<h1>x</h1>"});
        ui.startRun({"<b>a</b>", "b"});
        ui.finish();
        QVERIFY(visibleText(*ui.window).contains("<h1>x</h1>"));
        ui.action("about").trigger();
        for (const QLabel* label : ui.window->findChildren<QLabel*>()) {
            QVERIFY2(label->text().isEmpty() || label->textFormat() == Qt::PlainText, qPrintable(label->text()));
        }
    }
};

COHORT_TEST(WindowTest)

}  // namespace cohort::testing

#include "window_test.moc"
