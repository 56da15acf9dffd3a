#pragma once

#include <string>
#include <vector>

#include "core/base/json.h"

// Reads the model's message and writes the environment's, in TRL's forms.

namespace cohort {

struct RequestedCall {
    std::string name;
    Json arguments;
};

std::vector<RequestedCall> requestedCalls(const Json& message);

/// The text of the model's message, which is a game's action.
std::string replyText(const Json& message);

/// The `messages` of a game's observation.
Json gameMessages(const std::string& text);

Json toolResultMessage(const std::string& name, const std::string& content);

/// Its content is `{'error': 'the problem'}`, as Python prints it.
Json toolErrorMessage(const std::string& name, const std::string& problem);

Json unknownToolMessage(const std::string& name);

/// An entry of the chat template's `tools`.
Json functionSchema(const std::string& name, const std::string& description, const Json& parameters);

bool hasToolNamed(const Json& schemas, const std::string& name);

}  // namespace cohort
