#include "ui/widgets/icons.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>

#include "ui/widgets/theme.h"

namespace cohort {
namespace {

/// Every glyph is drawn in a square of this size.
constexpr double kGlyphSize = 24;

QPen glyphPen(const QColor& color, double width = 1.7) {
    return {color, width, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin};
}

/// One prompt fans out into a group, and the best completion leads. The same drawing as resources/icons/cohort.svg.
void drawLogo(QPainter& painter) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(QColor(0x0F5FA8));
    painter.drawRoundedRect(QRectF(1, 1, 22, 22), 5, 5);
    const QPointF prompt(6, 17.5);
    const auto branch = [&](QPointF end, const QColor& color, double radius) {
        painter.setPen(glyphPen(color, 1.3));
        painter.drawLine(prompt, end);
        painter.setPen(Qt::NoPen);
        painter.setBrush(color);
        painter.drawEllipse(end, radius, radius);
    };
    branch({18, 17.5}, QColor(0x8FC1EA), 1.6);
    branch({17.8, 12.5}, QColor(0xCFE5F7), 1.6);
    branch({15.5, 6.5}, QColor(0xFFB84D), 2.3);
    branch(prompt, Qt::white, 2);
}

void drawGlyph(QPainter& painter, Glyph glyph, const QColor& ink) {
    const auto line = [&](std::initializer_list<QPointF> points) {
        painter.drawPolyline(points.begin(), static_cast<int>(points.size()));
    };
    const auto shape = [&](std::initializer_list<QPointF> points) {
        painter.drawPolygon(points.begin(), static_cast<int>(points.size()));
    };
    painter.setPen(glyphPen(ink));
    painter.setBrush(glyph == Glyph::Start || glyph == Glyph::Stop ? QBrush(ink) : QBrush());
    switch (glyph) {
        case Glyph::Application:
            drawLogo(painter);
            break;
        case Glyph::Open:
            line({{3, 19}, {3, 5}, {9, 5}, {11, 7.5}, {19, 7.5}, {19, 11}});
            shape({{3, 19}, {6.5, 11}, {22, 11}, {18.5, 19}});
            break;
        case Glyph::New:
            shape({{5, 3}, {14, 3}, {19, 8}, {19, 21}, {5, 21}});
            line({{12, 10}, {12, 17}});
            line({{8.5, 13.5}, {15.5, 13.5}});
            break;
        case Glyph::Reload:
            painter.drawArc(QRectF(4, 4, 16, 16), 30 * 16, 305 * 16);
            line({{19.8, 3.8}, {19.8, 8.8}, {14.8, 8.8}});
            break;
        case Glyph::Edit:
            shape({{4, 20}, {5, 15}, {16, 4}, {20, 8}, {9, 19}});
            line({{13.5, 6.5}, {17.5, 10.5}});
            break;
        case Glyph::Start:
            shape({{7, 5}, {19, 12}, {7, 19}});
            break;
        case Glyph::Stop:
            shape({{6, 6}, {18, 6}, {18, 18}, {6, 18}});
            break;
        case Glyph::Folder:
            shape({{3, 19}, {3, 5}, {9, 5}, {11, 7.5}, {21, 7.5}, {21, 19}});
            line({{7, 16}, {10.5, 12.5}, {13, 14.5}, {17, 11}});
            break;
        case Glyph::Problem:
            painter.drawEllipse(QRectF(3, 3, 18, 18));
            line({{12, 7.5}, {12, 13}});
            painter.drawEllipse(QPointF(12, 16.5), 0.3, 0.3);
            break;
    }
}

QColor inkOf(Glyph glyph, QIcon::Mode mode) {
    const Colors colors(QApplication::palette());
    if (mode == QIcon::Disabled) return blend(colors.surface, colors.text, 0.32F);
    if (glyph == Glyph::Start) return colors.good;
    if (glyph == Glyph::Stop || glyph == Glyph::Problem) return colors.bad;
    return blend(colors.surface, colors.text, 0.8F);
}

class GlyphEngine : public QIconEngine {
public:
    explicit GlyphEngine(Glyph glyph) : glyph_(glyph) {}

    QIconEngine* clone() const override { return new GlyphEngine(glyph_); }

    /// Window managers are sent these.
    QList<QSize> availableSizes(QIcon::Mode /*mode*/, QIcon::State /*state*/) override {
        return {{16, 16}, {32, 32}, {64, 64}, {128, 128}};
    }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        const double scale = std::min(rect.width(), rect.height()) / kGlyphSize;
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->translate(QRectF(rect).center());
        painter->scale(scale, scale);
        painter->translate(-kGlyphSize / 2, -kGlyphSize / 2);
        drawGlyph(*painter, glyph_, inkOf(glyph_, mode));
        painter->restore();
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap result(size);
        if (result.isNull()) return result;
        result.fill(Qt::transparent);
        QPainter painter(&result);
        paint(&painter, result.rect(), mode, state);
        painter.end();
        return result;
    }

private:
    Glyph glyph_;
};

}  // namespace

QIcon iconOf(Glyph glyph) {
    return QIcon(new GlyphEngine(glyph));
}

}  // namespace cohort
