#pragma once

#include <QAbstractItemModel>

#include <string>
#include <vector>

#include "runner/events.h"
#include "ui/models/wording.h"

namespace cohort {

/// The groups of one step or evaluation as a tree: a row for each prompt, and its completions under it.
class CompletionsModel : public QAbstractItemModel {
    Q_OBJECT

public:
    enum Column { TextColumn, RewardColumn, AdvantageColumn, LengthColumn, ReasonsColumn, ColumnCount };

    /// How a cell should stand out. The view picks the colours.
    enum class Tone { Plain, Faint, Prompt, Good, Bad, Warning };
    static constexpr int kToneRole = Qt::UserRole;

    using QAbstractItemModel::QAbstractItemModel;

    void setCompletions(event::Completions completions, std::vector<std::string> rewardNames);
    const event::Completions& completions() const { return completions_; }

    /// Everything about a row, with no text shortened.
    Passages details(const QModelIndex& item) const;

    QModelIndex index(int row, int column, const QModelIndex& above = {}) const override;
    QModelIndex parent(const QModelIndex& item) const override;
    int rowCount(const QModelIndex& above = {}) const override;
    int columnCount(const QModelIndex& above = {}) const override;
    QVariant data(const QModelIndex& item, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    const Group& groupAt(const QModelIndex& item) const;

    /// Null on a prompt's row.
    const Sample* sampleAt(const QModelIndex& item) const;

    QString promptLine(const Group& group) const;
    QString cellText(const Sample& sample, int column) const;
    QString rewardName(size_t place) const;

    event::Completions completions_;
    std::vector<std::string> rewardNames_;
    size_t sharedOpening_ = 0;
};

}  // namespace cohort
