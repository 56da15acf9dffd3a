#pragma once

#include "ui/inspect/sample_phrases.h"
#include "ui/widgets/parts.h"

namespace cohort {

/// On one line, shortened to fit.
void paintPhrases(QPainter& painter, QRect area, const SamplePhrases& phrases, const QPalette& palette);

/// A label of one line in several tones.
class PhraseLine : public ElidedLabel {
public:
    void setPhrases(SamplePhrases phrases);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    SamplePhrases phrases_;
};

}  // namespace cohort
