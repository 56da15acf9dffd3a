#pragma once

#include <QProxyStyle>

namespace cohort {

/// Fusion, with roomier rows, and with outlines that can be seen on a dark palette, where Fusion's own are black.
class WorkbenchStyle : public QProxyStyle {
public:
    WorkbenchStyle();

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override;
    void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                            const QWidget* widget) const override;
    QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                           const QWidget* widget) const override;
};

}  // namespace cohort
