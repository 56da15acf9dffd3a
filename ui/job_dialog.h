#pragma once

#include <QDialog>

#include "runner/runner.h"

class QPlainTextEdit;
class QPushButton;

namespace cohort {

class ElidedLabel;

/// Carries out one command and shows what it prints. It blocks its window, so that the engine has one job at a time,
/// and deletes itself when closed.
class JobDialog : public QDialog {
public:
    JobDialog(QWidget* parent, const QString& title, Runner::Engine engine, Command command);

    /// Stops the job first, and closes once that is done.
    void reject() override;

private:
    void receive(const Event& report);

    Runner runner_;
    QPlainTextEdit* text_;
    ElidedLabel* status_;
    QPushButton* close_;
    bool closing_ = false;
};

}  // namespace cohort
