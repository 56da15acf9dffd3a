#pragma once

#include <QWidget>

#include "ui/models/run_catalog.h"

class QComboBox;
class QMenu;
class QSpinBox;

namespace cohort {

/// The controls that choose the inspector's step. Only the user's own changes are signalled.
class StepBar : public QWidget {
    Q_OBJECT

public:
    /// Adds its actions to `menu`.
    explicit StepBar(QMenu& menu);

    bool heldOut() const;
    void setHeldOut(bool heldOut);

    /// `run` may be null only if there is no spot.
    void setSpot(const Run* run, const std::optional<Spot>& spot, bool following);

Q_SIGNALS:
    void moved(int direction);
    void followChosen(bool following);
    void kindChosen(bool heldOut);
    void stepChosen(int step);
    void typing();

private:
    QWidget* makeFollowBox();

    QAction* previous_;
    QAction* next_;
    QAction* follow_;
    QComboBox* kind_;
    QSpinBox* stepBox_;
};

}  // namespace cohort
