#pragma once

#include <QPainterPath>
#include <QWidget>

#include "ui/plots/plot_sketch.h"
#include "ui/widgets/theme.h"

namespace cohort {

/// From this many curves on, each also has a shape of its own.
inline constexpr size_t kCurvesForShapes = 3;

/// About 6 units across, around the origin.
QPainterPath plotShape(int color);

QColor heldOutColor(const Colors& colors, int color, size_t curves);

struct PlotKey {
    enum class Sign { Line, Band, Faint, Fewer, HeldOut, Checkpoint, Finding, Fork };

    Sign sign = Sign::Line;
    QString label;
    int color = 0;
    size_t curves = 1;  ///< How many there are in all.
    QString detail;

    bool operator==(const PlotKey&) const = default;
};

/// The curves, then what else is drawn. `marks` adds the signs that only the window has.
std::vector<PlotKey> plotKeys(PlotScene& scene, bool marks);

void paintPlotSign(QPainter& painter, const PlotKey& key, QPointF centre, const Colors& colors);

/// Where the keys go when they flow in rows of `width`.
std::vector<QRect> placePlotKeys(const std::vector<PlotKey>& keys, const QFontMetrics& font, int width);
void paintPlotKey(QPainter& painter, const PlotKey& key, QRect place, const Colors& colors);

/// The one legend of all plots. Its accessible description has the labels.
class PlotLegend : public QWidget {
public:
    PlotLegend();

    void setKeys(std::vector<PlotKey> keys);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void place();

    std::vector<PlotKey> keys_;
    std::vector<QRect> places_;
};

/// Each curve's value at a step. It floats over the plots, since a small one has no room for ten rows.
class PlotReadout : public QWidget {
public:
    explicit PlotReadout(QWidget* parent);

    /// It stands by the column `x` of `plot`, and clear of the plot if there is room. The hit's run is bold.
    void present(PlotScene& scene, const PlotSpec& spec, const PlotHit& hit, const QWidget& plot, double x);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString heading_;
    std::vector<PlotKey> rows_;
    size_t bold_ = 0;
    int labelWidth_ = 0;
};

}  // namespace cohort
