#include "inputs/text/chat_format.h"

#include <algorithm>

#include "core/base/error.h"
#include "inputs/text/messages.h"
#include "inputs/text/thought.h"

namespace cohort {
namespace {

constexpr std::string_view kProbeText = "COHORT_PROBE_TEXT";

Json probeMessage(const char* role) {
    return chatMessage(role, std::string(kProbeText));
}

/// The added token at the start of a rendered fragment, or else the fragment's first line.
std::string leadingMarker(std::string_view text, const Tokenizer& tokenizer) {
    text = trimmed(text);
    const Tokens tokens = tokenizer.encode(text, false);
    const bool isToken = !tokens.empty() && tokenizer.isAdded(tokens.front());
    return isToken ? tokenizer.spelling(tokens.front()) : std::string(trimmed(firstLine(text)));
}

}  // namespace

ChatFormat::ChatFormat(const ChatTemplate& source, const Tokenizer& tokenizer, const Json& variables, std::string date)
    : source_(source),
      template_(source.text, source.where),
      variables_{{"add_generation_prompt", true}, {"tools", nullptr}, {"documents", nullptr}, {"messages", nullptr}},
      date_(std::move(date)) {
    for (const auto& [name, token] : tokenizer.namedTokens()) variables_[name] = token;
    addVariables(variables);
    try {
        findTurnMarkers(tokenizer);
        findEndOfTurn(tokenizer);
    } catch (const Error&) {
        // A template may reject these probe chats and still render the dataset. An error on a row is reported there.
    }
}

void ChatFormat::addVariables(const Json& variables) {
    const std::string key = "model.template_variables";
    std::vector<std::string> open;
    for (const std::string& name : template_.inputs()) {
        if (!variables_.contains(name)) open.push_back(name);
    }
    for (const auto& variable : variables.items()) {
        const std::string& name = variable.key();
        if (variables_.contains(name) || jinja::Template::isFunction(name)) {
            throw badInput(key, inQuotes(name) + " is set by Cohort itself", "remove it");
        }
        if (std::find(open.begin(), open.end(), name) != open.end()) continue;
        std::string hint = open.empty() ? "remove it: this template takes no variables"
                                        : "remove it, or use one that it reads: " + join(open);
        if (const auto likely = nearest(name, open)) hint = "did you mean " + inQuotes(*likely) + '?';
        throw badInput(key, "the chat template never reads " + inQuotes(name), hint);
    }
    variables_.update(variables);
}

void ChatFormat::findTurnMarkers(const Tokenizer& tokenizer) {
    const std::string chat = render(Json::array({probeMessage("user")}));
    const size_t text = chat.find(kProbeText);
    if (text == std::string::npos) return;
    closer_ = leadingMarker(chat.substr(text + kProbeText.size()), tokenizer);
    const std::string start = variables_.value("bos_token", "");
    // SmolLM2's start token opens every turn.
    if (chat.starts_with(start) && chat.find(start, 1) == std::string::npos) start_ = start;
    const auto addOpener = [&](const std::string& rendered) {
        const std::string before = rendered.substr(0, rendered.find(kProbeText));
        openers_.push_back(leadingMarker(before.substr(before.starts_with(start_) ? start_.size() : 0), tokenizer));
    };
    addOpener(chat);
    try {
        addOpener(render(Json::array({probeMessage("system"), probeMessage("user")})));
    } catch (const Error&) {
        // The template does not accept a system message.
    }
    openers_.push_back(start_);
    std::erase(openers_, "");
}

void ChatFormat::findEndOfTurn(const Tokenizer& tokenizer) {
    const std::string chat = render(Json::array({chatMessage("user", "Hello"), probeMessage("assistant")}), {}, false);
    const size_t text = chat.rfind(kProbeText);
    if (text == std::string::npos) return;
    const auto addMarker = [&](std::string_view marker) {
        const Tokens ids = tokenizer.encode(marker, false);
        if (ids.size() == 1 && tokenizer.isAdded(ids.front())) endOfTurn_.push_back(ids.front());
    };
    if (chat.substr(0, text).ends_with(kHarmonyFinalHeader)) {
        // A harmony turn has several messages, so the <|end|> of a message must not stop it.
        addMarker("<|return|>");
        addMarker("<|call|>");
        return;
    }
    const Tokens ending = tokenizer.encode(chat.substr(text + kProbeText.size()), false);
    const auto last = std::find_if(ending.rbegin(), ending.rend(),
                                   [&](TokenId id) { return !trimmed(tokenizer.tokenBytes(id)).empty(); });
    if (last == ending.rend() || !tokenizer.isAdded(*last)) return;
    endOfTurn_.push_back(*last);
    // Gemma 4 waits for a tool's result inside its turn.
    if (tokenizer.spelling(*last) == "<turn|>") addMarker("<|tool_response>");
}

bool ChatFormat::isFormatted(std::string_view text) const {
    text = trimmed(text);
    const auto opens = [&](const std::string& opener) { return text.starts_with(opener); };
    return !closer_.empty() && std::ranges::any_of(openers_, opens) && text.find(closer_, 1) != std::string_view::npos;
}

std::string ChatFormat::render(Json messages, const Json& tools) const {
    return render(std::move(messages), tools, true);
}

std::string ChatFormat::render(Json messages, const Json& tools, bool generationPrompt) const {
    Json variables = variables_;
    variables["messages"] = std::move(messages);
    variables["tools"] = tools;
    variables["add_generation_prompt"] = generationPrompt;
    return template_.render(variables, date_);
}

std::string ChatFormat::renderToContinue(Json messages, const Json& tools) const {
    // The trailing space reveals whether the template trims content, in which case the real text is trimmed too.
    Json& content = messages.back().at("content");
    content = concat(content.get<std::string>(), kProbeText, ' ');
    std::string text = render(std::move(messages), tools, false);
    const size_t end = text.rfind(kProbeText);
    if (end == std::string::npos) throw badInput("its last message", "the template leaves out the text to continue");
    const bool trims = text.compare(end + kProbeText.size(), 1, " ") != 0;
    text.resize(end);
    if (trims) text.resize(text.find_last_not_of(" \t\r\n") + 1);
    return text;
}

}  // namespace cohort
