#pragma once

#include <string>

#include "base/json.h"

namespace cohort {

/// The list of messages that a cell spells out, in JSON or as Python and NumPy print one. Any other cell is its text.
/// Throws bad input at `where` if the cell starts like such a list and is broken.
Json textOrMessages(const std::string& cell, const std::string& where);

}  // namespace cohort
