#pragma once

#include <string>
#include <vector>

#include "core/base/json.h"
#include "inputs/text/jinja/template.h"
#include "inputs/text/tokenizer/tokenizer.h"

namespace cohort {

/// A chat template bound to a run's variables, with the properties that are found by rendering probe chats.
class ChatFormat {
public:
    /// Throws bad input if the template is malformed, or never reads one of `variables`.
    ChatFormat(const ChatTemplate& source, const Tokenizer& tokenizer, const Json& variables, std::string date);

    /// Renders the messages with the generation prompt.
    std::string render(Json messages, const Json& tools = {}) const;

    /// Renders a chat whose last turn is complete.
    std::string renderFinished(Json messages, const Json& tools) const {
        return render(std::move(messages), tools, false);
    }

    /// Renders up to the end of the last message's text, like Transformers' `continue_final_message`.
    std::string renderToContinue(Json messages, const Json& tools) const;

    const ChatTemplate& source() const { return source_; }

    bool readsTools() const { return template_.inputs().contains("tools"); }

    /// The added tokens with which the assistant's turn ends, after an answer or a tool call. May be empty.
    const Tokens& endOfTurn() const { return endOfTurn_; }

    /// Whether this template has already been applied to the text.
    bool isFormatted(std::string_view text) const;

    /// The start token's text if the template begins with it, and otherwise empty.
    const std::string& start() const { return start_; }

private:
    std::string render(Json messages, const Json& tools, bool generationPrompt) const;
    void addVariables(const Json& variables);
    void findEndOfTurn(const Tokenizer& tokenizer);
    void findTurnMarkers(const Tokenizer& tokenizer);

    ChatTemplate source_;
    jinja::Template template_;
    Json variables_;
    std::string date_;
    Tokens endOfTurn_;
    std::string start_;
    std::vector<std::string> openers_;  ///< The markers that can open a chat's first turn.
    std::string closer_;                ///< The marker that follows the user's text.
};

}  // namespace cohort
