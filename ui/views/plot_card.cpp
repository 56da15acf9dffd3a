#include "ui/views/plot_card.h"

#include <QBoxLayout>

#include <algorithm>
#include <cmath>

#include "ui/models/wording.h"
#include "ui/widgets/custom_plot.h"
#include "ui/widgets/theme.h"

namespace cohort {
namespace {

void setGraphPoints(QCPGraph& graph, const MetricPoints& points, double unit) {
    // QCustomPlot refuses ranges near the limits of a double.
    constexpr double kLargest = 1e100;
    QVector<QCPGraphData> data;
    data.reserve(std::ssize(points));
    for (const MetricPoint& point : points)
        data.append({point.step, std::clamp(point.value / unit, -kLargest, kLargest)});
    graph.data()->set(data, true);
}

QString latestValue(const MetricSeries& series, double unit) {
    QStringList parts;
    if (!series.points.empty()) parts << formatFigure(series.points.back().value / unit);
    if (series.notFinite > 0) parts << QString::number(series.notFinite) + " not finite";
    return parts.join(", ");
}

/// The range, opened up if it is a single value or nearly so.
QCPRange withHeight(const QCPRange& range) {
    const double magnitude = std::abs(range.center());
    if (range.size() > std::max(magnitude * 1e-3, 1e-100)) return range;
    if (magnitude < 1e-100) return {0, 1};
    return {range.center() - magnitude / 2, range.center() + magnitude / 2};
}

}  // namespace

PlotCard::PlotCard(PlotSpec spec)
    : spec_(std::move(spec)),
      row_(new QHBoxLayout(this)),
      latest_(new ElidedLabel({}, PlainLabel::Emphasis::Faint)),
      plot_(new QCustomPlot),
      raw_(plot_->addGraph()),
      smooth_(plot_->addGraph()),
      heldOut_(plot_->addGraph()),
      placeholder_(new QCPItemText(plot_)) {
    setObjectName(toQString(spec_.metric));
    setToolTip(plainToolTip(toQString(spec_.metric) + '\n' + spec_.help));

    auto* title = new ElidedLabel(spec_.title);
    title->setFont(scaledFont(1, QFont::Bold));
    auto* header = new QHBoxLayout;
    header->setSpacing(kCardGap);
    header->addWidget(title);
    header->addWidget(latest_, 1);
    latest_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);

    auto* column = new QVBoxLayout;
    column->setSpacing(2);
    column->addLayout(header);
    column->addWidget(plot_, 1);
    row_->setContentsMargins(10, 8, 10, 4);
    row_->setSpacing(14);
    row_->addLayout(column, 1);

    plot_->setAccessibleName(spec_.title + " plot");
    plot_->setLocale(QLocale::c());
    // Outlining a thick line as one path is slow, and the time comes out of training.
    plot_->setPlottingHint(QCP::phFastPolylines);
    plot_->setFocusPolicy(Qt::NoFocus);
    // QCustomPlot would swallow the wheel, and the page would not scroll.
    plot_->setAttribute(Qt::WA_TransparentForMouseEvents);
    plot_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    placeholder_->position->setType(QCPItemPosition::ptAxisRectRatio);
    placeholder_->position->setCoords(0.5, 0.5);
    placeholder_->setFont(scaledFont(1.1));
    placeholder_->setPadding({8, 4, 8, 4});
    setUpAxes();
    setUpLegend();
    applyColors();

    if (!spec_.note.isEmpty()) {
        auto* note = new PlainLabel(spec_.note, PlainLabel::Emphasis::Faint);
        note->setFont(scaledFont(0.92));
        note->setWordWrap(true);
        note->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        addBeside(note, 1);
    }
}

void PlotCard::addBeside(QWidget* widget, int stretch) {
    row_->addWidget(widget, stretch);
}

void PlotCard::refresh(const RunState& run, const QString& whileEmpty) {
    constexpr size_t kBuckets = 400;
    const MetricSeries& series = run.history.series(spec_.metric);
    const MetricPoints& marks = run.history.series(spec_.heldOutMetric).points;
    const bool empty = series.points.empty() && marks.empty();
    latest_->setText(latestValue(series, spec_.unit));

    const std::tuple drawing{run.step, series.points.size(), marks.size(), empty ? whileEmpty : QString()};
    if (drawn_ == drawing) return;
    drawn_ = drawing;

    setGraphPoints(*raw_, thinned(series.points, kBuckets), spec_.unit);
    setGraphPoints(*smooth_, thinned(smoothed(series.points, smoothingDecay(series.points.size())), kBuckets / 2),
                   spec_.unit);
    setGraphPoints(*heldOut_, thinned(marks, kBuckets / 4), spec_.unit);
    // Smoothing the edges of a dense zigzag is slow and changes nothing. A line of one point would not show at all.
    raw_->setAntialiased(series.points.size() < kBuckets);
    smooth_->setScatterStyle({series.points.size() == 1 ? QCPScatterStyle::ssDisc : QCPScatterStyle::ssNone, 4});
    placeholder_->setText(whileEmpty);
    placeholder_->setVisible(empty && !whileEmpty.isEmpty());
    plot_->legend->setVisible(!empty && !spec_.heldOutMetric.empty());
    marks.empty() ? heldOut_->removeFromLegend() : heldOut_->addToLegend();
    plot_->xAxis->setTickLabels(!empty);
    plot_->yAxis->setTickLabels(!empty);
    fitAxes(run);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void PlotCard::changeEvent(QEvent* event) {
    Card::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) applyColors();
}

void PlotCard::setUpAxes() {
    const bool large = !spec_.heldOutMetric.empty();
    const auto wholeSteps = QSharedPointer<QCPAxisTickerFixed>::create();
    wholeSteps->setTickStep(1);
    wholeSteps->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    wholeSteps->setTickCount(large ? 6 : 2);
    plot_->xAxis->setTicker(wholeSteps);
    plot_->xAxis->setNumberFormat("f");
    plot_->xAxis->setNumberPrecision(0);
    plot_->xAxis->grid()->setVisible(false);
    plot_->yAxis->setNumberFormat("g");
    plot_->yAxis->ticker()->setTickCount(large ? 4 : 3);
    plot_->yAxis->setBasePen(Qt::NoPen);
    plot_->yAxis->setTickPen(Qt::NoPen);
    plot_->axisRect()->setMinimumMargins({2, 6, 10, 2});
    for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
        axis->setTickLabelFont(scaledFont(0.85));
        axis->setTickLabelPadding(3);
        axis->setTickLength(0, 3);
        axis->setSubTicks(false);
        axis->setPadding(1);
    }
}

void PlotCard::setUpLegend() {
    raw_->setName("each step");
    smooth_->setName("smoothed");
    heldOut_->setName("held-out");
    plot_->legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
    plot_->legend->setFont(scaledFont(0.9));
    plot_->legend->setBorderPen(Qt::NoPen);
    plot_->legend->setIconSize(20, 12);
    plot_->legend->setIconTextPadding(4);
    plot_->legend->setMargins({4, 1, 4, 1});
    plot_->axisRect()->insetLayout()->setMargins({4, 0, 0, 0});
    plot_->axisRect()->insetLayout()->setInsetAlignment(0, Qt::AlignLeft | Qt::AlignTop);
}

void PlotCard::applyColors() {
    const Colors colors(palette());
    plot_->setBackground(colors.surface);
    plot_->xAxis->setBasePen(colors.border);
    plot_->xAxis->setTickPen(colors.border);
    plot_->xAxis->setTickLabelColor(colors.faint);
    plot_->yAxis->setTickLabelColor(colors.faint);
    plot_->yAxis->grid()->setPen(colors.grid);
    plot_->yAxis->grid()->setZeroLinePen(colors.border);
    plot_->legend->setBrush(colors.surface);
    plot_->legend->setTextColor(colors.faint);
    placeholder_->setColor(colors.faint);
    placeholder_->setBrush(colors.surface);
    raw_->setPen(blend(colors.surface, colors.curve, 0.32F));
    smooth_->setPen(QPen(colors.curve, spec_.heldOutMetric.empty() ? 1.5 : 2.2));
    heldOut_->setPen(QPen(colors.heldOut, 0, Qt::DashLine));
    heldOut_->setScatterStyle(QCPScatterStyle(QCPScatterStyle::ssCircle, colors.surface, colors.heldOut, 9));
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void PlotCard::fitAxes(const RunState& run) {
    constexpr int64_t kFewestSteps = 10;
    const auto steps = static_cast<double>(std::max(run.step, std::clamp<int64_t>(run.totalSteps, 1, kFewestSteps)));
    plot_->xAxis->setRange(-0.015 * steps, 1.015 * steps);

    std::optional<QCPRange> values;
    if (spec_.alwaysInView) values = QCPRange(spec_.alwaysInView->first, spec_.alwaysInView->second);
    for (const QCPGraph* graph : {raw_, heldOut_}) {
        bool found = false;
        const QCPRange range = graph->getValueRange(found);
        if (found) values = values ? values->expanded(range) : range;
    }
    const QCPRange range = withHeight(values.value_or(QCPRange(0, 1)));
    const double headroom = plot_->legend->visible() ? 0.17 : 0.06;
    plot_->yAxis->setRange(range.lower - 0.06 * range.size(), range.upper + headroom * range.size());
}

}  // namespace cohort
