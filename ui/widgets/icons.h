#pragma once

#include <QIcon>

namespace cohort {

enum class Glyph { Application, Open, New, Reload, Edit, Start, Stop, Folder, Problem };

/// Drawn when shown, so it is sharp at any size and follows the palette.
QIcon iconOf(Glyph glyph);

}  // namespace cohort
