#pragma once

#include <QWidget>

#include "records/analysis/sample_search.h"

class QCheckBox;
class QComboBox;
class QLineEdit;

namespace cohort {

/// The text and the filters of a search, in two rows.
class SampleSearchForm : public QWidget {
    Q_OBJECT

public:
    /// Each action becomes a button at the end of a row.
    SampleSearchForm(QAction* search, QAction* clear);

    /// Throws a bad-input error if a number is invalid or a range is empty.
    SampleQuery query() const;

    void clear();

    /// Clears the form, then filters by one row of the dataset.
    void askForRow(int64_t row, bool evaluation);

    void selectText();

Q_SIGNALS:
    void edited();
    void entered();

private:
    QLineEdit* field(const QString& name, const QString& title, const QString& placeholder, int digits);
    QComboBox* choice(const QString& name, const QString& title, const QStringList& choices);
    QCheckBox* option(const QString& name, const QString& text, const QString& help);

    QLineEdit* text_;
    QCheckBox* regex_;
    QCheckBox* matchCase_;
    QComboBox* where_;
    QComboBox* kind_;
    QComboBox* correctness_;
    QComboBox* ending_;
    QCheckBox* failed_;
    QLineEdit* minReward_;
    QLineEdit* maxReward_;
    QLineEdit* firstStep_;
    QLineEdit* lastStep_;
    QLineEdit* row_;
    QLineEdit* tool_;
};

}  // namespace cohort
