#include "inputs/text/conversation/turn_layout.h"

#include <algorithm>

#include "core/base/error.h"
#include "inputs/text/messages.h"

namespace cohort::conversation {
namespace {

constexpr const char* kQuestion = "cohort_probe_question";
constexpr const char* kAnswer = "cohort_probe_answer";
constexpr const char* kReply = "cohort_probe_reply";
constexpr const char* kToolName = "cohort_probe_tool";
constexpr const char* kArgumentName = "cohort_probe_argument";

Json callTo(const Json& name) {
    return {{"type", "function"}, {"function", {{"name", name}, {"arguments", {{kArgumentName, kAnswer}}}}}};
}

Json callMessage(const Json& name) {
    return {{"role", "assistant"}, {"content", ""}, {"tool_calls", Json::array({callTo(name)})}};
}

bool appearsIn(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

std::string_view textAfter(std::string_view text, std::string_view part) {
    const size_t at = text.find(part);
    if (at == std::string_view::npos) throw badInput("a test chat", "a message is left out");
    return text.substr(at + part.size());
}

std::string_view textBefore(std::string_view text, std::string_view part) {
    return text.substr(0, text.find(part));
}

}  // namespace

TurnLayout::TurnLayout(const Tokenizer& tokenizer, const ChatFormat& format, Tokens endTokens)
    : tokenizer_(tokenizer), format_(format), closers_(std::move(endTokens)) {
    try {
        probeAnswer();
    } catch (const Error& error) {
        throw badInput(format.source().where,
                       concat("the chat template cannot render a second turn (", error.what(), ")"),
                       "set model.chat_template to a template for multi-turn chats");
    }
    try {
        probeTools();
    } catch (const Error&) {
        // The template has no tool support.
    }
}

Json TurnLayout::probeCall() {
    return callTo(kToolName);
}

std::string TurnLayout::renderAfter(const Json& assistant, const Json& messages) const {
    Json chat = Json::array({chatMessage("user", kQuestion), assistant});
    chat.insert(chat.end(), messages.begin(), messages.end());
    return format_.render(std::move(chat));
}

std::optional<TokenId> TurnLayout::leadingAddedToken(std::string_view text) const {
    for (const TokenId id : tokenizer_.encode(text, false)) {
        if (trimmed(tokenizer_.tokenBytes(id)).empty()) continue;
        return tokenizer_.isAdded(id) ? std::optional(id) : std::nullopt;
    }
    return std::nullopt;
}

void TurnLayout::probeAnswer() {
    const std::string chat = renderAfter(chatMessage("assistant", kAnswer), Json::array({chatMessage("user", kReply)}));
    addHeader(textAfter(chat, kReply));
    const auto next = leadingAddedToken(textAfter(chat, kAnswer));
    if (!next) return;
    // Harmony and OLMo 3 end earlier turns with the token that ends the user's, and the last turn with another.
    const bool isEnd = std::ranges::count(closers_, *next) > 0;
    if (!isEnd && next != leadingAddedToken(textAfter(chat, kQuestion))) return;
    afterAnswer_.closer = next;
    if (!isEnd) closers_.push_back(*next);
}

void TurnLayout::probeTools() {
    const Json result = {{"role", "tool"}, {"name", kToolName}, {"content", kReply}};
    const std::string chat = renderAfter(callMessage(kToolName), Json::array({result}));
    if (!appearsIn(chat, kToolName) || !appearsIn(chat, kArgumentName)) return;
    const std::string_view rest = textAfter(chat, kAnswer);
    addHeader(textAfter(rest, kReply));

    const std::string_view between = textBefore(rest, kReply);
    const Tokens tokens = tokenizer_.encode(between, false);
    Boundary boundary;
    if (const auto closer = std::ranges::find_first_of(tokens, closers_); closer != tokens.end()) {
        boundary = {textBefore(between, tokenizer_.spelling(*closer)).size(), *closer};
    } else {
        // No token ends the turn, so it ends where this chat departs from one that has no result.
        const std::string other = renderAfter(callMessage(kToolName), Json::array());
        const std::string_view shared(between.begin(), std::ranges::mismatch(between, textAfter(other, kAnswer)).in1);
        boundary.skip = shared.rfind('\n') == std::string_view::npos ? shared.size() : shared.rfind('\n');
    }
    const std::string_view turn = textAfter(chat, kQuestion);
    renderedCall_ = turn.substr(0, turn.size() - rest.size() + boundary.skip);
    afterCall_ = boundary;
}

void TurnLayout::addHeader(std::string_view generationPrompt) {
    for (const char* marker : {"<think>", "</think>", "[THINK]", "<|channel>"}) {
        generationPrompt = textBefore(generationPrompt, marker);
    }
    std::string_view header = trimmed(generationPrompt);
    // The text before the last added token depends on the role of the previous message.
    size_t start = 0;
    for (const TokenId id : tokenizer_.encode(header, false)) {
        const size_t at = tokenizer_.isAdded(id) ? header.rfind(tokenizer_.spelling(id)) : std::string_view::npos;
        if (at != std::string_view::npos && !trimmed(tokenizer_.spelling(id)).empty()) start = at;
    }
    header.remove_prefix(start);
    if (!header.empty()) headers_.emplace_back(header);
}

std::vector<std::string> TurnLayout::closerSpellings() const {
    std::vector<std::string> spellings;
    spellings.reserve(closers_.size());
    for (const TokenId id : closers_) spellings.push_back(tokenizer_.spelling(id));
    return spellings;
}

bool TurnLayout::isClosed(std::span<const TokenId> turn) const {
    return !turn.empty() && std::ranges::count(closers_, turn.back()) > 0;
}

Tokens TurnLayout::continuation(std::span<const TokenId> turn, const Json& messages) const {
    const bool hasResults = !messages.empty() && messages.front().at("role") == "tool";
    if (hasResults && !afterCall_) {
        throw badInput(format_.source().where, "the chat template cannot render a tool's result",
                       "use a model that was trained to call tools, or set model.chat_template");
    }
    const Boundary boundary = hasResults ? afterCall_.value_or(Boundary()) : afterAnswer_;
    // The name matters because harmony repeats the call's name in the header of its result.
    const std::string chat = renderAfter(
        hasResults ? callMessage(messages.front().at("name")) : chatMessage("assistant", kAnswer), messages);
    const std::string_view rest = textAfter(chat, kAnswer);
    Tokens tokens = tokenizer_.encodeEscaped(rest.substr(std::min(boundary.skip, rest.size())));
    if (boundary.closer && isClosed(turn)) {
        const auto closer = std::ranges::find(tokens, *boundary.closer);
        if (closer != tokens.end()) tokens.erase(tokens.begin(), closer + 1);
    }
    return tokens;
}

}  // namespace cohort::conversation
