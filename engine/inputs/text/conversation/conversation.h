#pragma once

#include <memory>
#include <span>

#include "core/base/json.h"
#include "inputs/text/prompter.h"

namespace cohort {

/// Converts between the tokens and the messages of a multi-turn episode. Safe to use from several threads. The
/// tokenizer and prompter outlive it.
class Conversation {
public:
    /// Throws bad input if there is no chat template. With tools, it also throws if the template has no tool support,
    /// or if its call format is neither given by tokenizer_config.json's `response_template` nor known.
    Conversation(const Tokenizer& tokenizer, const Prompter& prompter, bool withTools);

    /// The assistant's message for the sampled tokens `turn`, which include the end token if there is one. `before` is
    /// every earlier token, so that a thought opened by the template counts. `tools` is null or the schemas.
    ///
    /// Returns {role, content}, with `reasoning_content` if there is a thought and `tool_calls` if there are calls. A
    /// call is {type, function: {name, arguments}}, and its arguments are an object. Without tools, it never looks for
    /// calls. It never throws on what a model wrote, and the result is valid UTF-8.
    Json parseTurn(std::span<const TokenId> before, std::span<const TokenId> turn, const Json& tools) const;

    /// The tokens to append after `turn`: the end of the assistant's turn unless it was sampled, then `messages`, then
    /// the generation prompt. `messages` is a list of {role: "tool", name, content}, or of one {role: "user", content}.
    /// Other keys are ignored. Control tokens that are spelt in a message stay ordinary text.
    Tokens continuation(std::span<const TokenId> turn, const Json& messages) const;

private:
    struct Parts;
    std::shared_ptr<const Parts> parts_;
};

}  // namespace cohort
