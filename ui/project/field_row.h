#pragma once

#include "ui/project/form_state.h"
#include "ui/widgets/parts.h"

class QBoxLayout;

namespace cohort {

/// Wrapped text in the colour of errors. It hides while it is empty.
class FaultLabel : public PlainLabel {
public:
    FaultLabel();
    void setFault(const QString& fault);

protected:
    void paintEvent(QPaintEvent* event) override;
};

/// One setting in the form. Its editor has the field's id for an object name.
class FieldRow : public QWidget {
    Q_OBJECT

public:
    /// `folder` is the project's, for browsing.
    FieldRow(FormField field, std::filesystem::path folder, QWidget* parent);

    const FormField& field() const { return field_; }

    /// What the user is typing is left as they typed it.
    void setField(const FormField& field);

    /// Says why the last edit was not taken.
    void refuse(const QString& why);

    /// In the order of Tab.
    const QList<QWidget*>& stops() const { return stops_; }

Q_SIGNALS:
    /// Sent for each key, so that the project's text is never behind. `typing`: more of the same edit may follow.
    void edited(const QStringList& values, bool typing);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QWidget* makeEditor();
    QWidget* makeLine();
    void addBrowsing(QBoxLayout& row);
    QStringList values() const;
    void send(bool typing);
    void showValues();
    void showState();

    FormField field_;
    std::filesystem::path folder_;
    QList<QWidget*> editors_;
    QList<QWidget*> stops_;
    QWidget* sourceParts_ = nullptr;
    PlainLabel* label_;
    PlainLabel* help_;
    PlainLabel* note_;
    FaultLabel* problem_;
    QToolButton* reset_;
    bool sending_ = false;
};

}  // namespace cohort
