#pragma once

#include <set>
#include <span>
#include <string>

#include "core/base/json.h"
#include "inputs/text/tokenizer/added_tokens.h"
#include "inputs/text/tokenizer/tokenizer.h"

namespace cohort::conversation {

/// Tells the tokens that structure a chat from ordinary text with the same spelling, which it marks with kTokenEscape.
/// The control tokens are the special tokens, and the other added tokens that either template names.
class ControlTokens {
public:
    ControlTokens(const Tokenizer& tokenizer, std::string_view chatTemplate, const Json& responseTemplate);

    /// Escapes every spelling of a control token. Returns valid UTF-8.
    std::string escape(std::string_view text) const;

    /// Decodes the tokens, and escapes the control tokens that are spelt out of ordinary ones.
    std::string decodeEscaped(std::span<const TokenId> tokens) const;

private:
    Tokenizer tokenizer_;
    std::set<TokenId> ids_;
    AddedTokenFinder finder_;
};

/// Removes the escapes from every string and key. Throws an Error if the value is nested too deeply to be saved.
Json unescaped(const Json& value, int depth = 0);

}  // namespace cohort::conversation
