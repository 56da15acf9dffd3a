#pragma once

// qcustomplot.h uses the keywords that QT_NO_KEYWORDS takes away. It is large: include this in as few files as can be.
#include <QObject>

// NOLINTBEGIN(readability-identifier-naming)
#define signals Q_SIGNALS
#define slots Q_SLOTS
#define emit Q_EMIT
#define foreach Q_FOREACH
// NOLINTEND(readability-identifier-naming)

#include <qcustomplot.h>

#undef signals
#undef slots
#undef emit
#undef foreach
