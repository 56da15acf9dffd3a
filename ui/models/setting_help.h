#pragma once

#include <QRegularExpression>

#include "ui/models/wording.h"

namespace cohort {

/// A help line of the settings table as plain text. A pointer to a page of the manual names its file.
inline QString helpWithoutMarkdown(const std::string& help) {
    static const QRegularExpression kPointer(R"((\bsee|^See) \[[^\]]*\]\(([^)#]*)[^)]*\))");
    static const QRegularExpression kLink(R"(\[([^\]]*)\]\([^)]*\))");
    return toQString(help).replace(kPointer, "\\1 docs/\\2").replace(kLink, "\\1").remove('`').trimmed();
}

}  // namespace cohort
