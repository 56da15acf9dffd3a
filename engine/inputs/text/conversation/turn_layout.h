#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inputs/text/chat_format.h"

namespace cohort::conversation {

/// Where a chat template starts and ends the assistant's turns, as found by rendering probe chats. Only the text after
/// a probe's assistant message is ever appended, so it does not matter if the template rewrites earlier messages.
class TurnLayout {
public:
    /// Throws bad input if the template cannot render a second user message. `format` outlives this object.
    TurnLayout(const Tokenizer& tokenizer, const ChatFormat& format, Tokens endTokens);

    /// TRL's test: a call's name, argument name, argument value and result all appear in the rendered chat.
    bool supportsTools() const { return afterCall_.has_value(); }

    /// The call in the probe chat.
    static Json probeCall();

    /// What the template writes for that call, from the end of the user's text up to the token that ends the turn.
    /// Empty without tool support.
    const std::string& renderedCall() const { return renderedCall_; }

    /// The texts after which the assistant starts to write. They exclude a thought that the template opens.
    const std::vector<std::string>& headers() const { return headers_; }

    /// The spellings of the tokens that end a turn.
    std::vector<std::string> closerSpellings() const;

    /// Whether the last token ends a turn.
    bool isClosed(std::span<const TokenId> turn) const;

    /// See Conversation::continuation. The messages are already escaped.
    Tokens continuation(std::span<const TokenId> turn, const Json& messages) const;

private:
    /// The end of the assistant's turn, relative to the probe text in that turn.
    struct Boundary {
        size_t skip = 0;                ///< The bytes after the probe text that the model writes itself.
        std::optional<TokenId> closer;  ///< The token that ends the turn.
    };

    std::string renderAfter(const Json& assistant, const Json& messages) const;
    void probeAnswer();
    void probeTools();
    void addHeader(std::string_view generationPrompt);
    std::optional<TokenId> leadingAddedToken(std::string_view text) const;

    Tokenizer tokenizer_;
    const ChatFormat& format_;
    Tokens closers_;
    Boundary afterAnswer_;
    std::optional<Boundary> afterCall_;
    std::string renderedCall_;
    std::vector<std::string> headers_;
};

}  // namespace cohort::conversation
