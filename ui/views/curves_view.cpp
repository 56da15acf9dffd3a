#include "ui/views/curves_view.h"

#include <QGridLayout>

#include <algorithm>

#include "ui/views/plot_card.h"
#include "ui/widgets/theme.h"

namespace cohort {
namespace {

/// Sizes in lines of text, so that they follow the font.
constexpr int kRewardPlotLines = 14;
constexpr int kSmallPlotLines = 10;
constexpr int kSmallPlotWidthLines = 12;
constexpr int kHeadlineWidthLines = 14;

int cellsOf(const PlotCard& card) {
    return card.spec().note.isEmpty() ? 1 : 2;
}

QString emptyPlotText(const RunState& run) {
    if (run.busy()) return run.statusLine();
    return run.step == 0 ? "The run ended before its first step" : "No reward was reported";
}

}  // namespace

CurvesView::CurvesView(const RunModel& run) : run_(run), reward_(new PlotCard(rewardPlot())), grid_(new QGridLayout) {
    reward_->setMinimumHeight(kRewardPlotLines * fontMetrics().height());
    reward_->addBeside(makeHeadline(), 0);

    auto* page = new QWidget;
    grid_->setContentsMargins({});
    grid_->setSpacing(kCardGap);
    page->setLayout(grid_);
    setWidget(page);
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setAccessibleName("Curves");

    connect(&run_, &RunModel::changed, this, &CurvesView::refresh);
    refresh();
}

void CurvesView::resizeEvent(QResizeEvent* event) {
    arrange();
    QScrollArea::resizeEvent(event);
}

QWidget* CurvesView::makeHeadline() {
    auto* headline = new QWidget;
    headline->setObjectName("headline");
    headline->setFixedWidth(kHeadlineWidthLines * fontMetrics().height());
    auto* column = new QVBoxLayout(headline);
    column->setContentsMargins(4, 0, 0, 4);
    column->setSpacing(0);
    column->addStretch();
    for (size_t i = 0; i < std::tuple_size_v<HeadlineFigures>; ++i) {
        const FigureLabels labels{new ElidedLabel, new ElidedLabel, new ElidedLabel({}, PlainLabel::Emphasis::Faint)};
        labels.value->setFont(scaledFont(1.75, QFont::Bold));
        labels.detail->setFont(scaledFont(0.92));
        column->addWidget(labels.caption);
        column->addWidget(labels.value);
        column->addWidget(labels.detail);
        column->addStretch();
        figures_.push_back(labels);
    }
    return headline;
}

void CurvesView::refresh() {
    const RunState& run = run_.state();
    matchSmallPlots();
    reward_->refresh(run, emptyPlotText(run));
    for (PlotCard* card : small_) card->refresh(run);

    const HeadlineFigures figures = headlineFigures(run);
    for (size_t i = 0; i < figures.size(); ++i) {
        figures_[i].caption->setText(figures.at(i).caption);
        figures_[i].value->setText(figures.at(i).value);
        figures_[i].detail->setText(figures.at(i).detail);
    }
}

void CurvesView::matchSmallPlots() {
    const std::vector<PlotSpec> specs = smallPlots(run_.state());
    const auto shows = [](const PlotCard* card, const PlotSpec& spec) { return card->spec().metric == spec.metric; };
    const auto [staleCards, newSpecs] = std::mismatch(small_.begin(), small_.end(), specs.begin(), specs.end(), shows);
    if (staleCards == small_.end() && newSpecs == specs.end()) return;
    qDeleteAll(staleCards, small_.end());
    small_.erase(staleCards, small_.end());
    for (auto spec = newSpecs; spec != specs.end(); ++spec) {
        small_.push_back(new PlotCard(*spec));
        small_.back()->setMinimumHeight(kSmallPlotLines * fontMetrics().height());
    }
    arrange();
}

void CurvesView::arrange() {
    int cells = 0;
    for (const PlotCard* card : small_) cells += cellsOf(*card);
    // As few rows as fit, filled evenly. The scroll bar's width is left out, lest its coming and going change the
    // count.
    const int mostColumns = std::max(2, width() / (kSmallPlotWidthLines * fontMetrics().height() + kCardGap));
    const int rows = std::max(1, (cells + mostColumns - 1) / mostColumns);
    const int columns = std::max(2, (cells + rows - 1) / rows);

    while (const QLayoutItem* item = grid_->takeAt(0)) delete item;
    grid_->addWidget(reward_, 0, 0, 1, columns);
    int cell = 0;
    for (PlotCard* card : small_) {
        grid_->addWidget(card, 1 + cell / columns, cell % columns, 1, cellsOf(*card));
        cell += cellsOf(*card);
    }
    for (int i = 0; i < grid_->columnCount(); ++i) grid_->setColumnStretch(i, i < columns ? 1 : 0);
    for (int i = 0; i < grid_->rowCount(); ++i) grid_->setRowStretch(i, i <= rows ? 1 : 0);
    grid_->setRowStretch(0, 2);
}

}  // namespace cohort
