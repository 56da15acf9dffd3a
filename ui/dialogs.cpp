#include "ui/dialogs.h"

#include <QDesktopServices>
#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>
#include <QUrl>

#include "cohort_version.h"
#include "ui/models/wording.h"
#include "ui/widgets/icons.h"

namespace cohort {
namespace {

QMessageBox* makeMessageBox(QWidget* parent, QMessageBox::Icon icon, const QString& summary, const QString& detail) {
    auto* box = new QMessageBox(parent);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setWindowTitle("Cohort");
    box->setIcon(icon);
    // One text, because the format does not reach the box's informative text.
    box->setTextFormat(Qt::PlainText);
    box->setText(summary + "\n\n" + detail);
    box->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return box;
}

constexpr const char* kProjectFilter = "Cohort projects (*.yaml *.yml);;All files (*)";

QFileDialog* makeFileDialog(QWidget* parent, const QString& title, const std::filesystem::path& folder,
                            const QString& filter, OnFileChosen chosen) {
    auto* dialog = new QFileDialog(parent, title, toQString(folder), filter);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [then = std::move(chosen)](const QString& file) { then(toPath(file)); });
    return dialog;
}

void chooseNewPath(QWidget* parent, const QString& title, const std::filesystem::path& suggestion,
                   const QString& filter, OnFileChosen chosen) {
    QFileDialog* dialog = makeFileDialog(parent, title, suggestion.parent_path(), filter, std::move(chosen));
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(toQString(suggestion.extension()));
    // A file that exists is refused afterwards, so there is no offer to replace it.
    dialog->setOption(QFileDialog::DontConfirmOverwrite);
    dialog->selectFile(toQString(suggestion.filename()));
    dialog->open();
}

}  // namespace

void chooseProjectToOpen(QWidget* parent, const std::filesystem::path& folder, OnFileChosen chosen) {
    QFileDialog* dialog = makeFileDialog(parent, "Open Project", folder, kProjectFilter, std::move(chosen));
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
}

void chooseProjectToCreate(QWidget* parent, const std::filesystem::path& suggestion, OnFileChosen chosen) {
    chooseNewPath(parent, "New Project", suggestion, kProjectFilter, std::move(chosen));
}

void chooseExportPath(QWidget* parent, const std::filesystem::path& suggestion, OnFileChosen chosen) {
    chooseNewPath(parent, "Export", suggestion, {}, std::move(chosen));
}

QDialog* askToStopAndQuit(QWidget* parent, std::function<void()> confirmed) {
    QMessageBox* box = makeMessageBox(parent, QMessageBox::Question, "Stop the run and quit?",
                                      "A checkpoint of the last whole step is saved first.");
    const QPushButton* quit = box->addButton("Stop and &Quit", QMessageBox::AcceptRole);
    QPushButton* stay = box->addButton("&Keep Training", QMessageBox::RejectRole);
    box->setDefaultButton(stay);
    box->setEscapeButton(stay);
    QObject::connect(box, &QDialog::finished, parent, [box, quit, then = std::move(confirmed)] {
        if (box->clickedButton() == quit) then();
    });
    box->open();
    return box;
}

void showProblem(QWidget* parent, const QString& summary, const QString& detail) {
    makeMessageBox(parent, QMessageBox::Warning, summary, detail)->open();
}

void showAbout(QWidget* parent) {
    QMessageBox* box = makeMessageBox(parent, QMessageBox::NoIcon, QString("Cohort ") + kVersion,
                                      "A workbench for fine-tuning language models with GRPO.\n\n"
                                      "Free software under the GNU GPL, version 3 or later, with no warranty. "
                                      "Built with Qt, QCustomPlot and LibTorch.");
    box->setWindowTitle("About Cohort");
    box->setIconPixmap(iconOf(Glyph::Application).pixmap(64));
    box->open();
}

void openWithDesktop(QWidget* parent, const std::filesystem::path& path) {
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) {
        showProblem(parent, "This file or folder does not exist:", toQString(path));
    } else if (!QDesktopServices::openUrl(QUrl::fromLocalFile(toQString(path)))) {
        showProblem(parent, "The desktop has no program set to open this:", toQString(path));
    }
}

}  // namespace cohort
