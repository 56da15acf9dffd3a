#pragma once

#include <QTextEdit>

#include "ui/models/wording.h"

namespace cohort {

/// Passages as read-only text that wraps anywhere, scrolls and can be copied.
class PassageView : public QTextEdit {
public:
    PassageView();

    /// The same passages again leave the selection and the scroll position alone.
    void setPassages(Passages passages);

protected:
    void changeEvent(QEvent* event) override;

private:
    void write();

    Passages passages_;
};

}  // namespace cohort
