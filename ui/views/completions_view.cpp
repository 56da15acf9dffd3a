#include "ui/views/completions_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QScrollBar>
#include <QSplitter>
#include <QStyledItemDelegate>
#include <QTreeView>

#include <chrono>

#include "ui/widgets/parts.h"
#include "ui/widgets/passage_view.h"
#include "ui/widgets/theme.h"

namespace cohort {
namespace {

enum class CompletionsKind { Training, HeldOut };

class ToneDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(0, 4);
    }

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        using Tone = CompletionsModel::Tone;
        QStyledItemDelegate::initStyleOption(option, index);
        const Colors colors(option->palette);
        const auto tone = static_cast<Tone>(index.data(CompletionsModel::kToneRole).toInt());
        if (tone == Tone::Prompt) option->backgroundBrush = blend(colors.surface, colors.curve, 0.1F);
        for (const auto& [toned, color] :
             {std::pair{Tone::Faint, colors.faint}, std::pair{Tone::Good, colors.good},
              std::pair{Tone::Bad, colors.bad}, std::pair{Tone::Warning, colors.warning}}) {
            if (tone == toned) option->palette.setColor(QPalette::Text, color);
        }
    }
};

QString completionsCaption(const event::Completions& shown, const event::Completions& latest, bool following) {
    if (!shown.groups) return "None yet";
    QString caption = "Step " + QString::number(shown.step) + ", " + counted(std::ssize(*shown.groups), "prompt");
    if (!following && latest.groups != shown.groups) {
        caption += " (held while you read; the latest is step " + QString::number(latest.step) + ')';
    }
    return caption;
}

}  // namespace

CompletionsView::CompletionsView(const RunModel& run)
    : run_(run),
      model_(new CompletionsModel(this)),
      kind_(new QComboBox),
      caption_(new ElidedLabel({}, PlainLabel::Emphasis::Faint)),
      follow_(new QCheckBox("Follow the &latest")),
      tree_(new QTreeView),
      details_(new PassageView) {
    kind_->addItems({"Training", "Held-out"});
    kind_->setAccessibleName("Completions to show");
    follow_->setChecked(true);
    follow_->setToolTip("Turns itself off when you select or scroll, so that nothing moves while you read.");
    details_->setObjectName("details");
    details_->setAccessibleName("The selected completion");
    dwell_.setSingleShot(true);
    dwell_.setInterval(std::chrono::seconds(1));
    setUpTree();

    auto* bar = new QHBoxLayout;
    bar->setContentsMargins(6, 5, 6, 5);
    bar->setSpacing(10);
    bar->addWidget(kind_);
    bar->addWidget(caption_, 1);
    bar->addWidget(follow_);

    auto* split = new QSplitter;
    split->addWidget(tree_);
    split->addWidget(details_);
    split->setChildrenCollapsible(false);
    split->setSizes({7200, 2800});

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(bar);
    column->addWidget(split, 1);

    holdWhenRead();
    connect(tree_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &CompletionsView::showDetails);
    connect(follow_, &QCheckBox::toggled, this, [this](bool following) {
        if (following) follow();
    });
    connect(kind_, &QComboBox::currentIndexChanged, this, &CompletionsView::follow);
    connect(&run_, &RunModel::cleared, this, &CompletionsView::follow);
    connect(&dwell_, &QTimer::timeout, this, &CompletionsView::refresh);
    connect(&run_, &RunModel::changed, this, &CompletionsView::refresh);
    refresh();
}

void CompletionsView::setUpTree() {
    tree_->setModel(model_);
    tree_->setItemDelegate(new ToneDelegate(tree_));
    tree_->setAccessibleName("Completions");
    tree_->setFrameShape(QFrame::NoFrame);
    tree_->setUniformRowHeights(true);
    tree_->setAllColumnsShowFocus(true);
    tree_->setIndentation(14);

    QHeaderView* header = tree_->header();
    header->setSectionsMovable(false);
    header->setStretchLastSection(false);
    header->setSectionResizeMode(CompletionsModel::TextColumn, QHeaderView::Stretch);
    connect(header, &QHeaderView::geometriesChanged, this,
            [header] { header->resizeSection(CompletionsModel::ReasonsColumn, header->width() / 4); });
    // Fixed widths: columns that fitted their contents would twitch at every step.
    const auto fit = [&](int column, const QString& widest) {
        header->resizeSection(column, fontMetrics().horizontalAdvance(widest) + 14);
    };
    fit(CompletionsModel::RewardColumn, "Reward");
    fit(CompletionsModel::AdvantageColumn, "Advantage");
    fit(CompletionsModel::LengthColumn, "1024, cut off");
}

void CompletionsView::holdWhenRead() {
    const auto hold = [this] {
        if (model_->rowCount() > 0) follow_->setChecked(false);
    };
    connect(tree_, &QTreeView::collapsed, this, hold);
    connect(tree_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this, hold] {
        if (tree_->selectionModel()->hasSelection()) hold();
    });
    connect(details_, &QTextEdit::selectionChanged, this, [this, hold] {
        if (details_->textCursor().hasSelection()) hold();
    });
    for (const QScrollBar* bar : {tree_->verticalScrollBar(), details_->verticalScrollBar()}) {
        connect(bar, &QScrollBar::actionTriggered, this, hold);
    }
}

const event::Completions& CompletionsView::latest() const {
    const bool heldOut = static_cast<CompletionsKind>(kind_->currentIndex()) == CompletionsKind::HeldOut;
    return heldOut ? run_.state().heldOut : run_.state().training;
}

void CompletionsView::follow() {
    follow_->setChecked(true);
    tree_->clearSelection();
    dwell_.stop();
    refresh();
}

void CompletionsView::refresh() {
    if (follow_->isChecked() && !dwell_.isActive() && latest().groups != model_->completions().groups) showLatest();
    caption_->setText(completionsCaption(model_->completions(), latest(), follow_->isChecked()));
}

void CompletionsView::showLatest() {
    const auto& started = run_.state().started;
    model_->setCompletions(latest(), started ? started->rewardNames : std::vector<std::string>());
    tree_->setColumnHidden(CompletionsModel::AdvantageColumn, latest().evaluation);
    for (int row = 0; row < model_->rowCount(); ++row) tree_->setFirstColumnSpanned(row, {}, true);
    tree_->expandAll();
    if (latest().groups) dwell_.start();
    showDetails();
}

void CompletionsView::showDetails() {
    const QModelIndex first = model_->index(0, 0, model_->index(0, 0));
    details_->setPassages(model_->details(tree_->selectionModel()->selectedIndexes().value(0, first)));
}

}  // namespace cohort
