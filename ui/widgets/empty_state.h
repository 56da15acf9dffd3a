#pragma once

#include "ui/widgets/parts.h"

class QPushButton;

namespace cohort {

/// Stands in a view that has nothing to show, and says what would fill it.
class EmptyState : public QWidget {
public:
    explicit EmptyState(Glyph glyph);

    /// `next`, if any, becomes a button.
    void say(const QString& heading, const QString& body, QAction* next = nullptr);

private:
    PlainLabel* heading_;
    PlainLabel* body_;
    QPushButton* button_;
    QAction* next_ = nullptr;
};

}  // namespace cohort
