#pragma once

#include <QElapsedTimer>
#include <QMap>
#include <QPlainTextEdit>

#include "ui/project/project_edits.h"

class QSyntaxHighlighter;

namespace cohort {

/// Unlike toPlainText, it leaves no-break spaces as they are.
QString exactTextOf(const QPlainTextEdit& editor);

/// The project's text. What is typed goes into the project at once.
class YamlEditor : public QPlainTextEdit {
public:
    explicit YamlEditor(ProjectEdits& edits);

    /// Replaces only the part that differs, so the cursor and the scroll position stay.
    void showText(const std::string& text);

    /// Messages by line, from 1.
    void setFaults(QMap<int, QString> faults);
    void goToLine(int line);

protected:
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void sendText();
    void markFaults();
    void fitGutter();
    void paintGutter();

    ProjectEdits& edits_;
    QWidget* gutter_;
    QSyntaxHighlighter* highlighter_;
    QMap<int, QString> faults_;
    QString shown_;  ///< With \n for every line break.
    QString lineBreak_ = "\n";
    QElapsedTimer sinceKey_;
};

}  // namespace cohort
