#include "inputs/text/messages.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "inputs/text/thought.h"

namespace cohort {
namespace {

bool hasText(const Json& message, const char* key) {
    return message.contains(key) && message.at(key).is_string();
}

void convertShareGptTurn(Json& message) {
    static const std::map<std::string, std::string> kRoles{
        {"human", "user"},    {"gpt", "assistant"},    {"chatgpt", "assistant"},      {"model", "assistant"},
        {"bot", "assistant"}, {"observation", "tool"}, {"function_call", "assistant"}};
    const std::string speaker = lowered(message.at("from").get<std::string>());
    Json content = std::move(message.at("value"));
    message.erase("from");
    message.erase("value");
    message["role"] = kRoles.contains(speaker) ? kRoles.at(speaker) : speaker;
    message["content"] = std::move(content);
}

/// Returns nullopt if a part is not text.
std::optional<std::string> joinedTextParts(const Json& parts) {
    std::string text;
    for (const Json& part : parts) {
        if (!part.is_string() && !hasText(part, "text")) return std::nullopt;
        text += (part.is_string() ? part : part.at("text")).get_ref<const std::string&>();
    }
    return text;
}

}  // namespace

Json chatMessage(const char* role, const std::string& content) {
    return {{"role", role}, {"content", content}};
}

Json standardMessages(Json messages, const std::string& where, const std::string& subject) {
    int number = 0;
    for (Json& message : messages) {
        const auto refusal = [&, item = ++number](const char* problem, const char* hint) {
            return badInput(where, concat("item ", item, " of ", subject, problem), hint);
        };
        if (!hasText(message, "role") && hasText(message, "from") && message.contains("value"))
            convertShareGptTurn(message);
        if (message.contains("content") && message.at("content").is_array()) {
            if (std::ranges::any_of(message.at("content"),
                                    [](const Json& part) { return hasText(part, "thinking"); })) {
                throw refusal(" has a thinking part",
                              "write it as text between the model's markers, such as [THINK] and [/THINK]");
            }
            auto text = joinedTextParts(message.at("content"));
            if (!text) throw refusal(" has a part that is not text", "remove it: Cohort trains on text alone");
            message["content"] = std::move(*text);
        }
        if (!hasText(message, "role") || !(hasText(message, "content") || message.contains("tool_calls")))
            throw refusal(" is not a message", R"(give it a "role" and a "content", both text)");
    }
    return messages;
}

std::string messageText(const Json& message) {
    std::vector<std::string> lines;
    const auto textAt = [](const Json& json, const char* pointer) {
        const Json value = json.is_object() ? json.value(Json::json_pointer(pointer), Json("")) : json;
        return value.is_string() ? value.get<std::string>() : dumpJson(value);
    };
    if (message.contains("reasoning_content")) lines.push_back("Thought: " + textAt(message, "/reasoning_content"));
    if (std::string content = textAt(message, "/content"); !content.empty()) lines.push_back(std::move(content));
    for (const Json& call : message.value("tool_calls", Json::array()))
        lines.push_back(concat(textAt(call, "/function/name"), '(', textAt(call, "/function/arguments"), ')'));
    return join(lines, "\n");
}

bool endsWithReply(const Json& prompt) {
    return prompt.is_array() && !prompt.empty() && prompt.back().at("role") == "assistant";
}

Json withOpeningText(Json prompt, const std::string& text) {
    if (text.empty()) return prompt;
    Json& content = prompt.is_string() ? prompt : prompt.back()["content"];
    content = (content.is_string() ? content.get<std::string>() : "") + text;
    return prompt;
}

std::optional<std::string> finalAssistantText(const Json& prompt) {
    if (!prompt.is_array() || prompt.empty()) return std::nullopt;
    const Json& last = prompt.back();
    if (!hasText(last, "content") || last.value("role", Json()) != "assistant") return std::nullopt;
    return last.at("content").get<std::string>();
}

std::string prefillOf(const Json& prompt, const std::optional<std::string>& prefill, std::string_view rendered) {
    std::string own = finalAssistantText(prompt).value_or(prefill.value_or(""));
    const size_t start = trimmed(own).empty() ? rendered.size() : rendered.rfind(trimmed(own));
    if (start == std::string_view::npos) return own;
    const std::string_view opener = trailingThoughtOpener(rendered.substr(0, start));
    if (opener.empty() || own.find(opener) != std::string::npos) return own;
    return std::string(rendered.substr(rendered.rfind(opener, start)));
}

}  // namespace cohort
