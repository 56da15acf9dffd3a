#include "ui/widgets/mode_bar.h"

#include <QPainter>
#include <QToolButton>

#include "ui/widgets/theme.h"

namespace cohort {
namespace {

class ModeButton : public QToolButton {
public:
    explicit ModeButton(QAction* page) {
        setDefaultAction(page);
        setAutoRaise(true);
        setFocusPolicy(Qt::TabFocus);
        setFixedSize(fontMetrics().height() * 9 / 2, fontMetrics().height() * 4);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const Colors colors(palette());
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        const float tint = isChecked() ? 0.18F : underMouse() ? 0.07F : 0;
        painter.setPen(hasFocus() ? QPen(colors.curve) : QPen(Qt::NoPen));
        painter.setBrush(tint > 0 ? QBrush(blend(palette().color(QPalette::Window), colors.curve, tint)) : QBrush());
        painter.drawRoundedRect(QRectF(rect()).adjusted(2.5, 1.5, -2.5, -1.5), 6, 6);
        const int side = fontMetrics().height() * 8 / 5;
        icon().paint(&painter, QRect((width() - side) / 2, height() / 2 - side + 3, side, side));
        painter.setPen(colors.text);
        painter.setFont(scaledFont(0.92, isChecked() ? QFont::Bold : QFont::Normal));
        painter.drawText(rect().adjusted(0, height() / 2 + 6, 0, 0), Qt::AlignHCenter, defaultAction()->iconText());
    }
};

}  // namespace

ModeBar::ModeBar(const QList<QAction*>& pages) : QToolBar("Pages") {
    setObjectName("modeBar");
    setMovable(false);
    toggleViewAction()->setVisible(false);
    setContentsMargins(4, 6, 0, 0);
    for (QAction* page : pages) addWidget(new ModeButton(page));
}

void ModeBar::paintEvent(QPaintEvent* /*event*/) {}

}  // namespace cohort
