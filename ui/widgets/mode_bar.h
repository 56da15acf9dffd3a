#pragma once

#include <QToolBar>

namespace cohort {

/// The column of pages at the window's edge.
class ModeBar : public QToolBar {
public:
    explicit ModeBar(const QList<QAction*>& pages);

protected:
    /// Nothing: the style would draw a line and a gradient.
    void paintEvent(QPaintEvent* event) override;
};

}  // namespace cohort
