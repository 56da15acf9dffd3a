#pragma once

#include <QPlainTextEdit>

#include "ui/models/run_model.h"

class QSyntaxHighlighter;

namespace cohort {

/// The run's messages, with the time of each. It keeps to the end unless the user has scrolled away.
class LogView : public QPlainTextEdit {
public:
    explicit LogView(const RunModel& run);

protected:
    void changeEvent(QEvent* event) override;

private:
    QSyntaxHighlighter* highlighter_;
};

}  // namespace cohort
