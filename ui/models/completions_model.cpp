#include "ui/models/completions_model.h"

#include <QStringList>

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace cohort {
namespace {

/// A prompt's row has this id; a completion's has its group's row.
constexpr quintptr kPromptRowId = ~quintptr{0};

struct ColumnSpec {
    const char* title;
    const char* help;
};

constexpr std::array<ColumnSpec, CompletionsModel::ColumnCount> kColumnSpecs{{
    {"Prompt and completions", "Each prompt, and the completions that are compared with each other."},
    {"Reward", "The weighted sum of the rewards."},
    {"Advantage", "How much better than the rest of its group. Training favours those above 0."},
    {"Tokens", "The completion's length. It is cut off when it reaches rollout.max_tokens."},
    {"Reasons", "Why each reward gave its score."},
}};

/// The length of the whole lines that open every prompt: a template's system message, which would make all rows look
/// alike. The last two lines stay, since in a chat they hold the question and the cue to answer.
size_t sharedOpeningOf(const std::vector<Group>& groups) {
    if (groups.empty()) return 0;
    std::string_view shared = groups.front().prompt;
    const auto dropLastLine = [&] { shared = shared.substr(0, shared.substr(0, shared.size() - 1).rfind('\n') + 1); };
    dropLastLine();
    dropLastLine();
    for (const Group& group : groups) {
        while (!group.prompt.starts_with(shared)) dropLastLine();
    }
    return shared.size();
}

QString scoreText(const std::optional<double>& value) {
    return value ? formatFigure(*value) : "none";
}

CompletionsModel::Tone cellTone(const Sample& sample, int column) {
    using Tone = CompletionsModel::Tone;
    switch (column) {
        case CompletionsModel::TextColumn:
            return trimmed(sample.text).empty() ? Tone::Faint : Tone::Plain;
        case CompletionsModel::AdvantageColumn:
            if (sample.advantage == 0) return Tone::Faint;
            return sample.advantage > 0 ? Tone::Good : Tone::Bad;
        case CompletionsModel::LengthColumn:
            return sample.finish == FinishReason::Length ? Tone::Warning : Tone::Plain;
        case CompletionsModel::ReasonsColumn:
            return Tone::Faint;
        default:
            return Tone::Plain;
    }
}

}  // namespace

void CompletionsModel::setCompletions(event::Completions completions, std::vector<std::string> rewardNames) {
    beginResetModel();
    completions_ = std::move(completions);
    rewardNames_ = std::move(rewardNames);
    sharedOpening_ = completions_.groups ? sharedOpeningOf(*completions_.groups) : 0;
    endResetModel();
}

Passages CompletionsModel::details(const QModelIndex& item) const {
    if (!item.isValid()) return {};
    const Group& group = groupAt(item);
    Passages passages;
    if (const Sample* sample = sampleAt(item)) {
        QString length = counted(std::ssize(sample->tokens), "token");
        if (sample->finish == FinishReason::Length) length += ", cut off at rollout.max_tokens";
        passages.push_back({"Completion", toQString(sample->text), length});

        QStringList scores;
        for (size_t i = 0; i < sample->scores.size(); ++i) {
            const Score& score = sample->scores[i];
            scores << rewardName(i) + ": " + scoreText(score.value) +
                          (score.reason.empty() ? "" : " · " + toQString(score.reason));
        }
        QString heading = "Reward " + scoreText(sample->reward);
        if (!completions_.evaluation) heading += ", advantage " + formatSigned(sample->advantage);
        passages.push_back({heading, scores.join('\n'), {}});
    }
    passages.push_back({"Prompt", toQString(group.prompt), counted(std::ssize(group.promptTokens), "token")});
    return passages;
}

QModelIndex CompletionsModel::index(int row, int column, const QModelIndex& above) const {
    if (!hasIndex(row, column, above)) return {};
    return createIndex(row, column, above.isValid() ? static_cast<quintptr>(above.row()) : kPromptRowId);
}

QModelIndex CompletionsModel::parent(const QModelIndex& item) const {
    if (!item.isValid() || item.internalId() == kPromptRowId) return {};
    return createIndex(static_cast<int>(item.internalId()), 0, kPromptRowId);
}

int CompletionsModel::rowCount(const QModelIndex& above) const {
    if (!above.isValid()) return completions_.groups ? static_cast<int>(completions_.groups->size()) : 0;
    if (above.column() != 0 || sampleAt(above) != nullptr) return 0;
    return static_cast<int>(groupAt(above).samples.size());
}

int CompletionsModel::columnCount(const QModelIndex& /*above*/) const {
    return ColumnCount;
}

QVariant CompletionsModel::data(const QModelIndex& item, int role) const {
    if (!item.isValid()) return {};
    const Sample* sample = sampleAt(item);
    const int column = item.column();
    if (sample == nullptr && column != TextColumn) return {};
    switch (role) {
        case Qt::DisplayRole:
            return sample != nullptr ? cellText(*sample, column) : promptLine(groupAt(item));
        case Qt::ToolTipRole:
            if (sample == nullptr) return plainToolTip(toQString(groupAt(item).prompt));
            if (column == TextColumn) return plainToolTip(toQString(sample->text));
            return column == ReasonsColumn ? plainToolTip(cellText(*sample, column)) : QVariant();

        case kToneRole:
            return static_cast<int>(sample != nullptr ? cellTone(*sample, column) : Tone::Prompt);
        default:
            return {};
    }
}

QVariant CompletionsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount) return {};
    if (role == Qt::DisplayRole) return QString(kColumnSpecs.at(section).title);
    if (role == Qt::ToolTipRole) return plainToolTip(kColumnSpecs.at(section).help);
    return {};
}

const Group& CompletionsModel::groupAt(const QModelIndex& item) const {
    return completions_.groups->at(item.internalId() == kPromptRowId ? item.row() : item.internalId());
}

const Sample* CompletionsModel::sampleAt(const QModelIndex& item) const {
    return item.internalId() == kPromptRowId ? nullptr : &groupAt(item).samples.at(item.row());
}

QString CompletionsModel::promptLine(const Group& group) const {
    return (sharedOpening_ > 0 ? "… " : "") + oneLine(trimmed(std::string_view(group.prompt).substr(sharedOpening_)));
}

QString CompletionsModel::cellText(const Sample& sample, int column) const {
    switch (column) {
        case TextColumn:
            return trimmed(sample.text).empty() ? "(blank)" : oneLine(sample.text);
        case RewardColumn:
            return scoreText(sample.reward);
        case AdvantageColumn:
            return formatSigned(sample.advantage);
        case LengthColumn:
            return QString::number(sample.tokens.size()) + (sample.finish == FinishReason::Length ? ", cut off" : "");
        default:
            break;
    }
    QStringList reasons;
    for (size_t i = 0; i < sample.scores.size(); ++i) {
        const Score& score = sample.scores[i];
        const QString reason = score.reason.empty() ? scoreText(score.value) : oneLine(score.reason);
        reasons << (sample.scores.size() > 1 ? rewardName(i) + ": " + reason : reason);
    }
    return reasons.join(" · ");
}

QString CompletionsModel::rewardName(size_t place) const {
    return place < rewardNames_.size() ? toQString(rewardNames_[place]) : "reward " + QString::number(place + 1);
}

}  // namespace cohort
