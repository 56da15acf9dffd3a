#include "ui/plots/plot_legend.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "ui/models/wording.h"

namespace cohort {
namespace {

bool seedsEndApart(const PlotScene& scene, const PlotCurve& curve) {
    std::set<int64_t> ends;
    for (const auto& folder : curve.runs) {
        if (const Run* run = scene.runs.find(folder)) ends.insert(run->metrics.lastStep);
    }
    return ends.size() > 1;
}

}  // namespace

QPainterPath plotShape(int color) {
    static const std::array<QPolygonF, 6> kCorners{QPolygonF({{-2.6, -2.6}, {2.6, -2.6}, {2.6, 2.6}, {-2.6, 2.6}}),
                                                   QPolygonF({{0, -3.8}, {3.5, 2.6}, {-3.5, 2.6}}),
                                                   QPolygonF({{0, -3.8}, {3.4, 0}, {0, 3.8}, {-3.4, 0}}),
                                                   QPolygonF({{0, 3.8}, {3.5, -2.6}, {-3.5, -2.6}}),
                                                   QPolygonF({{-3, -3.2}, {3, -3.2}, {-3, 3.2}, {3, 3.2}}),
                                                   QPolygonF({{3.8, 0}, {-2.6, 3.5}, {-2.6, -3.5}})};
    QPainterPath path;
    if (const size_t shape = color % (kCorners.size() + 1); shape > 0) {
        path.addPolygon(kCorners.at(shape - 1));
        path.closeSubpath();
    } else {
        path.addEllipse(QPointF(), 3, 3);
    }
    return path;
}

QColor heldOutColor(const Colors& colors, int color, size_t curves) {
    return curves == 1 && color == 0 ? colors.heldOut : colors.series(color);
}

PlotKey keyOfCurve(const PlotCurve& curve, size_t curves) {
    const bool several = curve.runs.size() > 1;
    return {several ? PlotKey::Sign::Band : PlotKey::Sign::Line, curve.label, curve.color, curves,
            several ? "The mean, in a band of one sample deviation, of:\n" + curve.names.join('\n') : QString()};
}

std::vector<PlotKey> plotKeys(PlotScene& scene, bool marks) {
    using Sign = PlotKey::Sign;
    const std::vector<PlotCurve>& curves = scene.curves();
    std::vector<PlotKey> keys;
    if (curves.empty()) return keys;
    bool bands = false;
    bool fewer = false;
    for (const PlotCurve& curve : curves) {
        keys.push_back(keyOfCurve(curve, curves.size()));
        bands = bands || curve.runs.size() > 1;
        fewer = fewer || seedsEndApart(scene, curve);
    }
    const auto add = [&](bool wanted, Sign sign, const QString& label, const QString& detail = {}) {
        if (wanted) keys.push_back({sign, label, curves.front().color, curves.size(), detail});
    };
    add(scene.style().rawLines && (bands || scene.smoothing() > 0), Sign::Faint, "each step");
    add(fewer, Sign::Fewer, "fewer seeds", "Here the mean is of only those seeds that have a value.");
    add(scene.reported().contains("eval_reward"), Sign::HeldOut, "held-out");
    if (const Run* run = scene.runs.current(); marks && run != nullptr) {
        add(!run->summary.checkpoints.empty(), Sign::Checkpoint, "checkpoint", "Of " + run->name());
        add(!run->findings.empty(), Sign::Finding, "finding", "Of " + run->name());
        add(run->summary.manifest && run->summary.manifest->parent, Sign::Fork, "fork", "Of " + run->name());
    }
    return keys;
}

void paintPlotSign(QPainter& painter, const PlotKey& key, QPointF centre, const Colors& colors) {
    using Sign = PlotKey::Sign;
    const bool ofCurve = key.sign == Sign::Line || key.sign == Sign::Band;
    const QColor color = ofCurve || key.curves == 1 ? colors.series(key.color) : colors.faint;
    const QLineF stroke(-9, 0, 9, 0);
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(centre);
    if (key.sign == Sign::Band) painter.fillRect(QRectF(-10, -5, 20, 10), blend(colors.surface, color, 0.22F));
    if (ofCurve) {
        painter.setPen(QPen(color, 2));
        painter.drawLine(stroke);
        painter.scale(1.4, 1.4);
        if (key.curves >= kCurvesForShapes) painter.fillPath(plotShape(key.color), color);
    } else if (key.sign == Sign::Faint || key.sign == Sign::Fewer) {
        painter.setPen(key.sign == Sign::Faint ? QPen(blend(colors.surface, color, 0.45F), 1)
                                               : QPen(color, 1.6, Qt::DotLine));
        painter.drawLine(stroke);
    } else if (key.sign == Sign::HeldOut) {
        painter.setPen(QPen(key.curves == 1 ? heldOutColor(colors, key.color, 1) : color, 1.6));
        painter.setBrush(colors.surface);
        painter.drawEllipse(QPointF(), 3.8, 3.8);
    } else if (key.sign == Sign::Fork) {
        painter.setPen(QPen(colors.faint, 1, Qt::DashLine));
        painter.drawLine(QLineF(0, -6, 0, 6));
    } else {
        const bool finding = key.sign == Sign::Finding;
        painter.scale(finding ? 1.45 : 1.1, finding ? 1.45 : 1.1);
        painter.fillPath(plotShape(finding ? 4 : 2), finding ? colors.warning : colors.faint);
    }
    painter.restore();
}

std::vector<QRect> placePlotKeys(const std::vector<PlotKey>& keys, const QFontMetrics& font, int width) {
    std::vector<QRect> places;
    QPoint at;
    for (const PlotKey& key : keys) {
        const QSize size(std::min(kPlotSignWidth + font.horizontalAdvance(key.label) + 2, width), font.height() + 2);
        if (at.x() > 0 && at.x() + size.width() > width) at = {0, at.y() + size.height()};
        places.emplace_back(at, size);
        at.rx() += size.width() + 10;
    }
    return places;
}

void paintPlotKey(QPainter& painter, const PlotKey& key, QRect place, const Colors& colors) {
    paintPlotSign(painter, key, QPointF(place.left() + kPlotSignWidth / 2.0 - 1, QRectF(place).center().y()), colors);
    place.setLeft(place.left() + kPlotSignWidth);
    painter.setPen(key.sign == PlotKey::Sign::Line || key.sign == PlotKey::Sign::Band ? colors.text : colors.faint);
    painter.drawText(place, Qt::AlignVCenter | Qt::TextSingleLine,
                     painter.fontMetrics().elidedText(key.label, Qt::ElideMiddle, place.width()));
}

PlotLegend::PlotLegend() {
    setObjectName("plotLegend");
    setAccessibleName("Legend");
    setFont(scaledFont(0.92));
}

void PlotLegend::setKeys(std::vector<PlotKey> keys) {
    if (keys == keys_) return;
    keys_ = std::move(keys);
    QStringList labels;
    for (const PlotKey& key : keys_) labels << key.label;
    setAccessibleDescription(labels.join('\n'));
    place();
}

void PlotLegend::place() {
    constexpr int kMostRows = 4;
    places_ = placePlotKeys(keys_, fontMetrics(), width());
    const int row = fontMetrics().height() + 2;
    // The last row then says how many are left out.
    if (!places_.empty() && places_.back().top() >= kMostRows * row)
        std::erase_if(places_, [&](const QRect& place) { return place.top() >= (kMostRows - 1) * row; });
    setFixedHeight(places_.empty() ? row : places_.back().top() + (places_.size() < keys_.size() ? 2 : 1) * row);
    update();
}

bool PlotLegend::event(QEvent* event) {
    if (event->type() == QEvent::Resize) place();
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QString text = places_.size() < keys_.size() ? accessibleDescription() : QString();
    for (size_t i = 0; i < places_.size(); ++i) {
        if (places_[i].contains(help->pos())) text = keys_[i].detail;
    }
    QToolTip::showText(help->globalPos(), plainToolTip(text), this);
    return true;
}

void PlotLegend::paintEvent(QPaintEvent* /*event*/) {
    const Colors colors(palette());
    QPainter painter(this);
    for (size_t i = 0; i < places_.size(); ++i) paintPlotKey(painter, keys_[i], places_[i], colors);
    if (places_.size() == keys_.size()) return;
    painter.setPen(colors.faint);
    painter.drawText(rect(), Qt::AlignBottom, QString("and %1 more").arg(keys_.size() - places_.size()));
}

}  // namespace cohort
