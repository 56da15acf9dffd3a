#include "text/prompter.h"

#include "base/error.h"
#include "text/jinja/template.h"

namespace cohort {
namespace {

Json chatMessage(const char* role, const std::string& content) {
    return {{"role", role}, {"content", content}};
}

/// A row's message as Transformers hands it to a template: without nulls, and with reasoning under each usual name.
Json tidyMessage(const Json& message, size_t number, const std::string& where) {
    const auto refuse = [&](const char* problem) {
        return badInput(where, concat("message ", number, " of the prompt ", problem),
                        R"(write each message as {"role": "user", "content": "..."})");
    };
    if (!message.is_object()) throw refuse("is not an object");
    Json tidy = Json::object();
    for (const auto& [key, value] : message.items()) {
        if (!value.is_null()) tidy[key] = value;
    }
    if (!tidy.value("role", Json()).is_string()) throw refuse("has no role");
    const Json content = tidy.value("content", Json());
    if (!content.is_string() && !content.is_array() && !tidy.contains("tool_calls"))
        throw refuse("has no text content");

    for (const char* key : {"reasoning_content", "thinking", "reasoning"}) {
        if (!tidy.contains(key)) continue;
        const Json reasoning = tidy[key];
        if (!tidy.contains("thinking")) tidy["thinking"] = reasoning;
        tidy["reasoning_content"] = reasoning;
        break;
    }
    return tidy;
}

void keepOneStartToken(Tokens& tokens, TokenId start) {
    tokens.erase(tokens.begin(), std::find_if(tokens.begin(), tokens.end(), [&](TokenId id) { return id != start; }));
    tokens.insert(tokens.begin(), start);
}

}  // namespace

Prompter::Prompter(const Tokenizer& tokenizer, PromptSettings settings)
    : tokenizer_(tokenizer), settings_(std::move(settings)) {
    if (!settings_.chat.value_or(true)) return;
    std::optional<ChatTemplate> source = tokenizer.chatTemplate();
    if (settings_.chatTemplate) {
        const std::string& name = settings_.chatTemplateName;
        source = ChatTemplate{*settings_.chatTemplate, name.empty() ? "model.chat_template" : name};
    }
    if (source) {
        template_ = std::make_shared<const jinja::Template>(source->text, source->where);
    } else if (settings_.chat.has_value()) {
        throw badInput("data.chat", "chat is asked for, but the model has no chat template",
                       "set model.chat_template, or set data.chat to false");
    }
}

Prompt Prompter::build(const Json& prompt, const std::string& where) const {
    Prompt built;
    if (prompt.is_string()) {
        const auto& text = prompt.get_ref<const std::string&>();
        built = template_ ? fromMessages(Json::array({chatMessage("user", text)}), where) : fromText(text);
    } else if (!prompt.is_array() || prompt.empty()) {
        throw badInput(where, "expected a text or a list of messages as the prompt, got " + inQuotes(dumpJson(prompt)),
                       "mend the row, or set data.prompt_column");
    } else if (template_) {
        built = fromMessages(prompt, where);
    } else if (settings_.chat.has_value()) {
        throw badInput(where, "the prompt is a list of messages, but data.chat is false", "set data.chat to auto");
    } else {
        throw badInput(where, "the prompt is a list of messages, but the model has no chat template",
                       "set model.chat_template");
    }

    if (const auto start = tokenizer_.startToken()) keepOneStartToken(built.tokens, *start);
    if (built.tokens.empty()) throw badInput(where, "the prompt is empty", "give it some text, or remove the row");
    return built;
}

Prompt Prompter::fromText(const std::string& text) const {
    std::string whole = text;
    if (settings_.systemPrompt) {
        // A start token that the row brings along stays in front.
        const auto start = tokenizer_.startToken();
        const std::string startText = start ? tokenizer_.tokenBytes(*start) : "";
        whole.insert(text.starts_with(startText) ? startText.size() : 0, *settings_.systemPrompt + "\n\n");
    }
    return {whole, tokenizer_.encode(whole, true)};
}

Prompt Prompter::fromMessages(const Json& messages, const std::string& where) const {
    Json chat = Json::array();
    for (const Json& message : messages) chat.push_back(tidyMessage(message, chat.size() + 1, where));
    const auto isSystem = [](const Json& message) { return message.at("role") == "system"; };
    if (settings_.systemPrompt && std::none_of(chat.begin(), chat.end(), isSystem)) {
        chat.insert(chat.begin(), chatMessage("system", *settings_.systemPrompt));
    }

    Json variables = {{"add_generation_prompt", true}, {"tools", nullptr}, {"documents", nullptr}};
    variables["messages"] = std::move(chat);
    for (const auto& [name, token] : tokenizer_.namedTokens()) variables[name] = token;
    std::string text;
    try {
        text = template_->render(variables, settings_.date);
    } catch (const Error& error) {
        throw badInput(where, concat("the chat template fails at ", error.what()),
                       "change the prompt or data.system_prompt, or set model.chat_template");
    }
    return {text, tokenizer_.encode(text, false)};
}

}  // namespace cohort
