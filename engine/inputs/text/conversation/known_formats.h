#pragma once

#include "inputs/text/conversation/turn_layout.h"

namespace cohort::conversation {

/// A response template for a model that has none. It has a `tool_calls`
/// field only if one of the known formats reads back the call that the chat template renders.
Json knownFormat(const TurnLayout& layout, std::string_view chatTemplate);

}  // namespace cohort::conversation
