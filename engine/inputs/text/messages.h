#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/json.h"

namespace cohort {

Json chatMessage(const char* role, const std::string& content);

/// Converts messages to {role, content} with string content. Accepts ShareGPT's {from, value} and content in text
/// parts. Throws bad input at `where` if an item is not a message or holds an image; `subject` names the list in the
/// error.
Json standardMessages(Json messages, const std::string& where, const std::string& subject);

/// A message's thought, content and tool calls as plain text, each on its own line.
std::string messageText(const Json& message);

/// Whether the value is a list of messages that ends with the assistant's.
bool endsWithReply(const Json& prompt);

/// Joins an environment's text to the prompt's last message, as TRL does. A list must hold standard messages.
Json withOpeningText(Json prompt, const std::string& text);

/// The text of a prompt's last message if that is the assistant's, which the model then continues.
std::optional<std::string> finalAssistantText(const Json& prompt);

/// The start of the reply that is already in the prompt: a thought that the chat template opens, followed by the
/// final assistant message or else `prefill`. `rendered` is the model's input text, or empty if that is unknown.
std::string prefillOf(const Json& prompt, const std::optional<std::string>& prefill, std::string_view rendered);

}  // namespace cohort
