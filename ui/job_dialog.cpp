#include "ui/job_dialog.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollBar>

#include "ui/models/run_model.h"
#include "ui/models/wording.h"
#include "ui/widgets/parts.h"

namespace cohort {

JobDialog::JobDialog(QWidget* parent, const QString& title, Runner::Engine engine, Command command)
    : QDialog(parent),
      runner_(std::move(engine)),
      text_(new QPlainTextEdit),
      status_(new ElidedLabel("Starting…", PlainLabel::Emphasis::Faint)),
      close_(new QPushButton("Cancel")) {
    setObjectName("job");
    setWindowTitle(title);
    setAttribute(Qt::WA_DeleteOnClose);
    text_->setReadOnly(true);
    text_->setAccessibleName(title);
    text_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    auto* copy = new QPushButton("&Copy");
    close_->setDefault(true);

    auto* row = new QHBoxLayout;
    row->addWidget(status_, 1);
    row->addWidget(copy);
    row->addWidget(close_);
    auto* column = new QVBoxLayout(this);
    column->addWidget(text_);
    column->addLayout(row);
    const QFontMetrics letters = text_->fontMetrics();
    resize(QSize(126 * letters.averageCharWidth(), 36 * letters.height()).boundedTo(parent->size()));

    connect(copy, &QPushButton::clicked, this, [this] { QGuiApplication::clipboard()->setText(text_->toPlainText()); });
    connect(close_, &QPushButton::clicked, this, &JobDialog::reject);
    connect(&runner_, &Runner::reported, this, &JobDialog::receive);
    runner_.start(std::move(command));
    open();
}

void JobDialog::reject() {
    if (!runner_.busy()) return QDialog::reject();
    closing_ = true;
    status_->setText("Stopping…");
    runner_.stop();
}

void JobDialog::receive(const Event& report) {
    if (const auto* output = std::get_if<event::Output>(&report)) {
        text_->appendPlainText(toQString(output->line));
    } else if (const auto* message = std::get_if<event::Message>(&report)) {
        const bool warning = message->level == event::Message::Level::Warning;
        text_->appendPlainText((warning ? "Warning: " : "") + toQString(message->text));
    } else if (const auto* activity = std::get_if<event::Activity>(&report); activity != nullptr && !closing_) {
        status_->setText(describeActivity(*activity));
    } else if (const auto* finished = std::get_if<event::Finished>(&report)) {
        if (closing_) return reject();
        const bool done = finished->outcome == event::Finished::Outcome::Done;
        if (!finished->message.empty()) text_->appendPlainText((done ? "" : "Error: ") + toQString(finished->message));
        if (done) text_->verticalScrollBar()->setValue(0);
        status_->setText(done ? "" : "Failed");
        close_->setText("Close");
    }
}

}  // namespace cohort
