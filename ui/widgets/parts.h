#pragma once

#include <QLabel>
#include <QSplitter>

#include "ui/widgets/icons.h"

class QHBoxLayout;
class QProgressBar;
class QToolButton;

namespace cohort {

/// A label that never reads its text as markup. Every label in the window is one.
class PlainLabel : public QLabel {
public:
    enum class Emphasis { Normal, Faint };

    explicit PlainLabel(const QString& text = {}, Emphasis emphasis = Emphasis::Normal);
};

/// A single line that is shortened to fit, and then shows all of itself in a tooltip.
class ElidedLabel : public PlainLabel {
public:
    using PlainLabel::PlainLabel;

    QSize minimumSizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

class Heading : public ElidedLabel {
public:
    explicit Heading(const QString& text, double scale = 1);
};

/// A button that follows the action. Tab reaches it. Without `withText` it is a flat icon.
QToolButton* actionButton(QAction* action, bool withText = true);

/// Such buttons side by side, at the left.
QHBoxLayout* buttonRow(const QList<QAction*>& actions);

/// With a total of 0, the bar only shows that something goes on.
void showProgress(QProgressBar& bar, int64_t done, int64_t total);

/// Two panes with a card's gap between them. Where the user leaves it is remembered under its name.
class Splitter : public QSplitter {
public:
    Splitter(const QString& name, Qt::Orientation orientation);

    /// They share the room in that ratio.
    Splitter* share(QWidget* first, QWidget* second, int firstPercent);

    /// The first is so many lines of text wide, and the second takes the rest.
    Splitter* beside(QWidget* first, QWidget* second, int firstLines);
};

class GlyphView : public QWidget {
public:
    GlyphView(Glyph glyph, int side);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QIcon icon_;
};

/// A rounded panel.
class Card : public QWidget {
public:
    enum class Kind { Plain, Problem };

    explicit Card(Kind kind = Kind::Plain) : kind_(kind) {}

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Kind kind_;
};

/// The space between cards, and between them and the window's edge.
constexpr int kCardGap = 8;

}  // namespace cohort
