#include "inputs/text/conversation/conversation.h"

#include "core/base/error.h"
#include "core/base/utf8.h"
#include "inputs/text/conversation/control_tokens.h"
#include "inputs/text/conversation/known_formats.h"
#include "inputs/text/conversation/response_template.h"
#include "inputs/text/conversation/tool_calls.h"
#include "inputs/text/conversation/turn_layout.h"
#include "inputs/text/messages.h"
#include "inputs/text/thought.h"

namespace cohort {
namespace conversation {
namespace {

const ChatFormat& requiredFormat(const Prompter& prompter) {
    if (prompter.chatFormat() != nullptr) return *prompter.chatFormat();
    throw badInput("model.chat_template", "an environment needs a chat template, but this run has none",
                   "use a chat model or set model.chat_template, and leave data.chat at auto");
}

/// Returns an empty string if the message has no such text. A repeated field is joined by line breaks.
std::string textOf(const Json& message, const char* key) {
    const Json value = message.value(key, Json());
    if (value.is_null()) return {};
    std::vector<std::string> parts;
    for (const Json& part : value.is_array() ? value : Json::array({value})) {
        const Json& text = part.contains("text") ? part.at("text") : part;
        parts.push_back(text.is_string() ? text.get<std::string>() : dumpJson(text));
    }
    return join(parts, "\n");
}

/// Keeps only the documented keys of what a response template found.
Json assistantMessage(const Json& fields, bool withCalls) {
    Json message = chatMessage("assistant", textOf(fields, "content"));
    for (const char* key : {"reasoning", "thinking", "reasoning_content"}) {
        if (std::string thought = textOf(fields, key); !thought.empty()) message["reasoning_content"] = thought;
    }
    Json calls = withCalls ? standardCalls(fields.value("tool_calls", Json())) : Json();
    if (!calls.empty()) message["tool_calls"] = std::move(calls);
    return message;
}

}  // namespace
}  // namespace conversation

struct Conversation::Parts {
    Parts(const Tokenizer& source, const Prompter& prompter, const ChatFormat& format, bool usesTools)
        : tokenizer(source),
          withTools(usesTools),
          layout(source, format, prompter.endTokens()),
          definition(source.responseTemplate().is_null() ? conversation::knownFormat(layout, format.source().text)
                                                         : source.responseTemplate()),
          response(definition, "tokenizer_config.json: response_template"),
          control(source, format.source().text, definition) {}

    /// The start of the assistant's turn that is already in the earlier tokens.
    std::string prefix(std::span<const TokenId> before) const {
        const std::string text = control.decodeEscaped(before);
        const auto start = response.turnStart(text);
        return start ? text.substr(*start) : std::string(trailingThoughtOpener(text));
    }

    Tokenizer tokenizer;
    bool withTools;
    conversation::TurnLayout layout;
    Json definition;
    conversation::ResponseTemplate response;
    conversation::ControlTokens control;
};

Conversation::Conversation(const Tokenizer& tokenizer, const Prompter& prompter, bool withTools)
    : parts_(std::make_shared<const Parts>(tokenizer, prompter, conversation::requiredFormat(prompter), withTools)) {
    if (!withTools) return;
    const std::string& where = prompter.chatFormat()->source().where;
    if (!parts_->layout.supportsTools()) {
        throw badInput(where, "the chat template does not support tools: it rejects or leaves out calls or results",
                       "use a model that was trained to call tools, or set model.chat_template");
    }
    if (!parts_->definition.at("fields").contains("tool_calls")) {
        throw badInput(where, "the format of this chat template's tool calls is not known",
                       "describe it in the tool_calls field of a response_template in tokenizer_config.json");
    }
}

Json Conversation::parseTurn(std::span<const TokenId> before, std::span<const TokenId> turn, const Json& tools) const {
    const Parts& parts = *parts_;
    const bool withCalls = parts.withTools && !tools.empty();
    try {
        const std::string text = parts.prefix(before) + parts.control.decodeEscaped(turn);
        Json message =
            conversation::assistantMessage(parts.response.parse(text, withCalls ? tools : Json()), withCalls);
        // A response template may not list every end token.
        auto& content = message["content"].get_ref<std::string&>();
        const std::string end = parts.layout.isClosed(turn) ? parts.tokenizer.tokenBytes(turn.back()) : "";
        if (unicode::isValidUtf8(end) && content.ends_with(end)) content.resize(content.size() - end.size());
        return message;
    } catch (const Error&) {
        // As in TRL, a turn that cannot be parsed is plain text.
        return chatMessage("assistant", parts.tokenizer.decode(turn, /*skipSpecialTokens=*/true));
    }
}

Tokens Conversation::continuation(std::span<const TokenId> turn, const Json& messages) const {
    Json escaped = Json::array();
    for (const Json& message : messages) {
        Json copy = {{"role", message.at("role")}};
        if (copy["role"] == "tool") copy["name"] = parts_->control.escape(conversation::textOf(message, "name"));
        copy["content"] = parts_->control.escape(conversation::textOf(message, "content"));
        escaped.push_back(std::move(copy));
    }
    return parts_->layout.continuation(turn, escaped);
}

}  // namespace cohort
