#include "ui/inspect/search/search_form.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QToolButton>

#include <cmath>

#include "core/base/error.h"
#include "ui/widgets/parts.h"

namespace cohort {
namespace {

template <typename Number>
std::optional<Number> searchNumberIn(const QLineEdit& field) {
    constexpr bool kInteger = std::is_integral_v<Number>;
    const QString text = field.text().trimmed();
    if (text.isEmpty()) return {};
    bool read = false;
    const auto value =
        kInteger ? static_cast<Number>(text.toLongLong(&read)) : static_cast<Number>(text.toDouble(&read));
    if (read && !std::isnan(value)) return value;
    throw badInput(field.accessibleName().toStdString(),
                   inQuotes(text.toStdString()) + (kInteger ? " is not a whole number" : " is not a number"),
                   "write one, or leave it empty");
}

/// Reads a three-way filter: the first item means any, the second true, and the third false.
std::optional<bool> searchSideOf(const QComboBox& box) {
    return box.currentIndex() == 0 ? std::nullopt : std::optional(box.currentIndex() == 1);
}

}  // namespace

SampleSearchForm::SampleSearchForm(QAction* search, QAction* clear)
    : text_(field("searchText", "Text to find", "Find in every step", 0)),
      regex_(option("searchRegex", "Regex", "Read the text as a Perl-style regular expression")),
      matchCase_(option("searchCase", "Case", "Match case")),
      where_(choice("searchWhere", "Where to look", {"Anywhere", "In completions", "In reasons", "In prompts"})),
      kind_(choice("searchKind", "Training or held-out", {"Both sets", "Training", "Held-out"})),
      correctness_(choice("searchVerdict", "Correct or incorrect", {"Any answer", "Correct", "Incorrect"})),
      ending_(choice("searchEnding", "Truncated or finished", {"Any ending", "Truncated", "Finished"})),
      failed_(option("searchFailed", "Failed", "Only completions in which a reward, the environment or a tool failed")),
      minReward_(field("leastReward", "Lowest reward", "min", 4)),
      maxReward_(field("mostReward", "Highest reward", "max", 4)),
      firstStep_(field("firstStep", "First step", "first", 5)),
      lastStep_(field("lastStep", "Last step", "last", 5)),
      row_(field("searchRow", "Row of the dataset, from 0", "any", 5)),
      tool_(field("searchTool", "Only episodes that called this tool", "any tool", 9)) {
    text_->setClearButtonEnabled(true);
    setFocusProxy(text_);
    auto* column = new QVBoxLayout(this);
    auto* upper = new QHBoxLayout;
    auto* lower = new QHBoxLayout;
    column->setContentsMargins({});
    column->setSpacing(4);
    column->addLayout(upper);
    column->addLayout(lower);
    upper->setSpacing(6);
    upper->addWidget(text_, 1);
    for (QWidget* part :
         std::initializer_list<QWidget*>{regex_, matchCase_, where_, kind_, tool_, actionButton(search)})
        upper->addWidget(part);
    for (QWidget* part : std::initializer_list<QWidget*>{correctness_, ending_, failed_}) lower->addWidget(part);
    const auto addRange = [&](const QString& title, QLineEdit* from, QLineEdit* to) {
        lower->addSpacing(6);
        lower->addWidget(new PlainLabel(title));
        lower->addWidget(from, 1);
        if (to != nullptr) lower->addWidget(to, 1);
    };
    addRange("Reward", minReward_, maxReward_);
    addRange("Steps", firstStep_, lastStep_);
    addRange("Row", row_, nullptr);
    lower->addStretch();
    QToolButton* clearButton = actionButton(clear);
    clearButton->setToolButtonStyle(Qt::ToolButtonTextOnly);
    clearButton->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    lower->addWidget(clearButton);
}

QLineEdit* SampleSearchForm::field(const QString& name, const QString& title, const QString& placeholder, int digits) {
    auto* made = new QLineEdit;
    made->setObjectName(name);
    made->setAccessibleName(title);
    made->setPlaceholderText(placeholder);
    if (digits > 0) {
        const int digit = fontMetrics().horizontalAdvance('0');
        made->setToolTip(title);
        made->setMinimumWidth(digits * digit + 6);
        made->setMaximumWidth((digits + 3) * digit + 6);
    }
    connect(made, &QLineEdit::textChanged, this, &SampleSearchForm::edited);
    connect(made, &QLineEdit::returnPressed, this, &SampleSearchForm::entered);
    return made;
}

QComboBox* SampleSearchForm::choice(const QString& name, const QString& title, const QStringList& choices) {
    auto* made = new QComboBox;
    made->setObjectName(name);
    made->setAccessibleName(title);
    made->setToolTip(title);
    made->addItems(choices);
    connect(made, &QComboBox::currentIndexChanged, this, &SampleSearchForm::edited);
    return made;
}

QCheckBox* SampleSearchForm::option(const QString& name, const QString& text, const QString& help) {
    auto* made = new QCheckBox(text);
    made->setObjectName(name);
    made->setAccessibleName(help);
    made->setToolTip(help);
    connect(made, &QCheckBox::toggled, this, &SampleSearchForm::edited);
    return made;
}

SampleQuery SampleSearchForm::query() const {
    const auto looksIn = [this](int place) { return where_->currentIndex() == 0 || where_->currentIndex() == place; };
    SampleQuery query{.text = text_->text().toStdString(),
                      .training = searchSideOf(*kind_) != false,
                      .heldOut = searchSideOf(*kind_) != true,
                      .firstStep = searchNumberIn<int64_t>(*firstStep_),
                      .lastStep = searchNumberIn<int64_t>(*lastStep_),
                      .row = searchNumberIn<int64_t>(*row_),
                      .minReward = searchNumberIn<double>(*minReward_),
                      .maxReward = searchNumberIn<double>(*maxReward_),
                      .right = searchSideOf(*correctness_),
                      .cutOff = searchSideOf(*ending_),
                      .tool = tool_->text().trimmed().toStdString(),
                      .failedOnly = failed_->isChecked()};
    if (query.lastStep && query.firstStep > query.lastStep)
        throw badInput("Steps", "the first comes after the last", "swap them");
    if (query.maxReward && query.minReward > query.maxReward)
        throw badInput("Reward", "the lowest is above the highest", "swap them");
    if (query.text.empty()) return query;
    query.regex = regex_->isChecked();
    query.matchCase = matchCase_->isChecked();
    query.inCompletion = looksIn(1);
    query.inReasons = looksIn(2);
    query.inPrompt = looksIn(3);
    return query;
}

void SampleSearchForm::clear() {
    for (QLineEdit* part : findChildren<QLineEdit*>()) part->clear();
    for (QComboBox* part : findChildren<QComboBox*>()) part->setCurrentIndex(0);
    for (QCheckBox* part : findChildren<QCheckBox*>()) part->setChecked(false);
}

void SampleSearchForm::askForRow(int64_t row, bool evaluation) {
    clear();
    row_->setText(QString::number(row));
    // Training and held-out rows are numbered separately.
    kind_->setCurrentIndex(evaluation ? 2 : 1);
}

void SampleSearchForm::selectText() {
    text_->setFocus();
    text_->selectAll();
}

}  // namespace cohort
