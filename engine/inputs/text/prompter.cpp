#include "inputs/text/prompter.h"

#include "core/base/error.h"
#include "inputs/text/messages.h"
#include "inputs/text/thought.h"
#include "inputs/text/tokenizer/pattern.h"

namespace cohort {
namespace {

/// Prepares a message as Transformers does for a template: drops nulls, and copies reasoning to each common key.
Json tidyMessage(const Json& message) {
    Json tidy = Json::object();
    for (const auto& [key, value] : message.items()) {
        // Append directly, since looking up each key would take quadratic time.
        if (!value.is_null()) tidy.get_ref<Json::object_t&>().emplace_back(key, value);
    }
    for (const char* key : {"reasoning_content", "thinking", "reasoning"}) {
        if (!tidy.contains(key)) continue;
        const Json reasoning = tidy[key];
        if (!tidy.contains("thinking")) tidy["thinking"] = reasoning;
        tidy["reasoning_content"] = reasoning;
        break;
    }
    return tidy;
}

}  // namespace

Prompter::Prompter(const Tokenizer& tokenizer, PromptSettings settings)
    : tokenizer_(tokenizer),
      settings_(std::move(settings)),
      endTokens_(tokenizer.endTokens()),
      controlTokens_(tokenizer.controlTokens()) {
    std::optional<ChatTemplate> source = tokenizer.chatTemplate();
    if (settings_.chatTemplate) {
        const std::string& name = settings_.chatTemplateName;
        source = ChatTemplate{*settings_.chatTemplate, name.empty() ? "model.chat_template" : name};
    }
    if (source && settings_.chat.value_or(true)) {
        format_.emplace(*source, tokenizer, settings_.variables, settings_.date);
    } else if (settings_.chat.value_or(false)) {
        throw badInput("data.chat", "chat is requested, but the model has no chat template",
                       "set model.chat_template, or set data.chat to false");
    } else if (!settings_.variables.empty()) {
        const std::string key = "model.template_variables";
        throw settings_.chat.has_value()
            ? badInput(key, "no chat template reads them, since data.chat is false",
                       "remove them, or set data.chat to auto")
            : badInput(key, "the model has no chat template to read them", "remove them, or set model.chat_template");
    }
    for (const TokenId end : format_ ? format_->endOfTurn() : Tokens()) {
        if (std::ranges::count(endTokens_, end) > 0) continue;
        endTokens_.push_back(end);
        controlTokens_.push_back(end);
    }
}

std::string Prompter::decodeCompletion(std::span<const TokenId> tokens) const {
    Tokens shown(tokens.begin(), tokens.end());
    std::erase_if(shown,
                  [&](TokenId id) { return std::ranges::count(controlTokens_, id) > 0 && tokenizer_.isAdded(id); });
    return tokenizer_.decode(shown, /*skipSpecialTokens=*/false);
}

std::string Prompter::withoutControlTokens(std::string completion) const {
    for (const TokenId id : controlTokens_) {
        if (tokenizer_.isAdded(id)) completion = Pattern(tokenizer_.spelling(id)).replaced({completion}, "").text;
    }
    return completion;
}

Prompt Prompter::build(const Json& prompt, const std::string& where, const Json& tools) const {
    Prompt built;
    if (prompt.is_string()) {
        const auto& text = prompt.get_ref<const std::string&>();
        built = !format_                     ? fromText(text)
                : format_->isFormatted(text) ? fromFormattedText(text)
                                             : fromMessages(Json::array({chatMessage("user", text)}), where, tools);
    } else if (!prompt.is_array() || prompt.empty()) {
        throw badInput(where, "expected a text or a list of messages as the prompt, got " + inQuotes(dumpJson(prompt)),
                       "correct the row, or set data.prompt_column");
    } else if (format_) {
        built = fromMessages(standardMessages(prompt, where, "the prompt"), where, tools);
    } else if (settings_.chat.has_value()) {
        throw badInput(where, "the prompt is a list of messages, but data.chat is false", "set data.chat to auto");
    } else {
        throw badInput(where, "the prompt is a list of messages, but the model has no chat template",
                       "set model.chat_template");
    }

    forceStartToken(built.tokens);
    if (built.tokens.empty()) throw badInput(where, "the prompt is empty", "give it some text, or remove the row");
    return built;
}

Prompt Prompter::buildFinished(const Json& messages, const std::string& where, const Json& tools) const {
    Prompt built = fromMessages(messages, where, tools, /*finished=*/true);
    forceStartToken(built.tokens);
    return built;
}

Tokens Prompter::withReply(const Prompt& prompt, const std::string& reply) const {
    Tokens tokens = tokenizer_.encode(prompt.text + reply, /*addSpecialTokens=*/!format_);
    const Tokens& ends = format_ && !format_->endOfTurn().empty() ? format_->endOfTurn() : endTokens_;
    if (!ends.empty() && tokens.back() != ends.front()) tokens.push_back(ends.front());
    forceStartToken(tokens);
    return tokens;
}

void Prompter::forceStartToken(Tokens& tokens) const {
    const auto start = tokenizer_.startToken();
    if (!start || !settings_.forceStartToken) return;
    tokens.erase(tokens.begin(), std::ranges::find_if(tokens, [&](TokenId id) { return id != *start; }));
    tokens.insert(tokens.begin(), *start);
}

Prompt Prompter::fromText(const std::string& text) const {
    std::string before = settings_.systemPrompt ? *settings_.systemPrompt + "\n\n" : "";
    for (const Json& message : settings_.examples)
        before += message.at("content").get<std::string>() + (message.at("role") == "user" ? "\n" : "\n\n");
    // If the row's text begins with the start token, keep that token first.
    const auto start = tokenizer_.startToken();
    const std::string startText = start ? tokenizer_.spelling(*start) : "";
    std::string full = withPrefill(settings_.examples.empty() ? text : text + '\n');
    full.insert(text.starts_with(startText) ? startText.size() : 0, before);
    return {full, tokenizer_.encode(full, true)};
}

Prompt Prompter::fromFormattedText(const std::string& text) const {
    const std::string full = withPrefill(trimmed(text).starts_with(format_->start()) ? text : format_->start() + text);
    return {full, tokenizer_.encode(full, false)};
}

std::string Prompter::withPrefill(std::string text) const {
    if (!settings_.prefill) return text;
    // If the template already opens a thought, the prefill must not open it a second time.
    const std::string_view opener = trailingThoughtOpener(text);
    if (!opener.empty() && settings_.prefill->starts_with(opener)) text.resize(text.rfind(opener));
    return text + *settings_.prefill;
}

std::string Prompter::render(const Json& messages, const Json& tools, bool finished) const {
    if (finished) return format_->renderFinished(messages, tools);
    return finalAssistantText(messages) ? format_->renderToContinue(messages, tools)
                                        : withPrefill(format_->render(messages, tools));
}

Prompt Prompter::fromMessages(const Json& messages, const std::string& where, const Json& tools, bool finished) const {
    Json chat = Json::array();
    for (const Json& message : messages) chat.push_back(tidyMessage(message));
    const auto isSystem = [](const Json& message) { return message.at("role") == "system"; };
    const bool addsSystem = settings_.systemPrompt && std::none_of(chat.begin(), chat.end(), isSystem);
    const auto canRender = [&](const Json& some) {
        try {
            return !render(some, tools, finished).empty();
        } catch (const Error&) {
            return false;
        }
    };
    Json withExamples = chat;
    withExamples.insert(std::find_if_not(withExamples.begin(), withExamples.end(), isSystem),
                        settings_.examples.begin(), settings_.examples.end());
    Json full = withExamples;
    if (addsSystem) full.insert(full.begin(), chatMessage("system", *settings_.systemPrompt));

    std::string text;
    try {
        text = render(full, tools, finished);
    } catch (const Error& error) {
        if (addsSystem && canRender(withExamples)) {
            throw badInput("data.system_prompt",
                           concat("the chat template fails with this system message, at ", error.what()),
                           "remove data.system_prompt and put its text in the prompts, or set model.chat_template");
        }
        if (!settings_.examples.empty() && canRender(chat)) {
            throw badInput("data.examples", concat("the chat template fails with these turns, at ", error.what()),
                           "alternate user and assistant messages, and end with the assistant");
        }
        throw badInput(where, concat("the chat template fails at ", error.what()),
                       settings_.variables.empty()
                           ? "change the prompt, or set model.chat_template"
                           : "change the prompt or model.template_variables, or set model.chat_template");
    }
    return {text, tokenizer_.encode(text, false)};
}

}  // namespace cohort
