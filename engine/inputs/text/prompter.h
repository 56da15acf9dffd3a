#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/json.h"
#include "inputs/text/chat_format.h"
#include "inputs/text/tokenizer/tokenizer.h"

namespace cohort {

struct PromptSettings {
    std::optional<std::string> chatTemplate;  ///< Jinja text that overrides the model's.
    std::string chatTemplateName;             ///< The name of that template in error messages.
    std::optional<std::string> systemPrompt;
    std::optional<bool> chat;         ///< If unset, text becomes a user message when there is a template.
    std::string date;                 ///< YYYY-MM-DD: the day that a template's `strftime_now` sees.
    Json variables = Json::object();  ///< More variables for the template, such as `enable_thinking`.
    bool forceStartToken = false;
    Json examples = Json::array();  ///< Few-shot messages.
    std::optional<std::string> prefill;
};

struct Prompt {
    std::string text;
    Tokens tokens;
};

/// Converts a row's prompt to the model's input tokens, and a completion to the text that rewards read. Safe to use
/// from several threads.
class Prompter {
public:
    /// Throws bad input if the template is malformed, if chat is requested without a template, or if a variable would
    /// have no effect.
    Prompter(const Tokenizer& tokenizer, PromptSettings settings);

    /// `prompt` is a string or a list of messages, and `tools` is null or a list of schemas. `where` names the row in
    /// errors.
    Prompt build(const Json& prompt, const std::string& where, const Json& tools = {}) const;

    /// Like `build`, for a chat that ends with the assistant's finished turn.
    Prompt buildFinished(const Json& messages, const std::string& where, const Json& tools) const;

    /// The tokens of a text prompt that needs no chat template, then of `reply`, then an end token.
    Tokens withReply(const Prompt& prompt, const std::string& reply) const;

    /// Null if prompts are raw text.
    const ChatFormat* chatFormat() const { return format_ ? &*format_ : nullptr; }

    /// The tokenizer's end tokens, plus the chat template's end-of-turn tokens.
    const Tokens& endTokens() const { return endTokens_; }

    /// Decodes without the start, end and pad tokens. Other special tokens, such as `<think>`, are kept.
    std::string decodeCompletion(std::span<const TokenId> tokens) const;

    /// Removes the same tokens as decodeCompletion from a completion that is given as text.
    std::string withoutControlTokens(std::string completion) const;

private:
    Prompt fromText(const std::string& text) const;
    Prompt fromFormattedText(const std::string& text) const;
    Prompt fromMessages(const Json& messages, const std::string& where, const Json& tools, bool finished = false) const;
    std::string render(const Json& messages, const Json& tools, bool finished) const;
    void forceStartToken(Tokens& tokens) const;
    std::string withPrefill(std::string text) const;

    Tokenizer tokenizer_;
    PromptSettings settings_;
    std::optional<ChatFormat> format_;
    Tokens endTokens_;
    Tokens controlTokens_;
};

}  // namespace cohort
