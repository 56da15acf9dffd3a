#include "inputs/text/conversation/control_tokens.h"

#include "core/base/error.h"
#include "core/base/utf8.h"
#include "inputs/text/tokenizer/pattern.h"

namespace cohort::conversation {
namespace {

std::string without(std::string_view part, std::string text) {
    return Pattern(std::string(part)).replaced({std::move(text)}, "").text;
}

}  // namespace

ControlTokens::ControlTokens(const Tokenizer& tokenizer, std::string_view chatTemplate, const Json& responseTemplate)
    : tokenizer_(tokenizer) {
    // Backslashes in the response template's patterns would hide the tokens' spellings.
    const std::string templates = concat(chatTemplate, without("\\", dumpJson(responseTemplate)));
    for (TokenId id = 0; id < tokenizer.size(); ++id) {
        if (!tokenizer.isAdded(id)) continue;
        const std::string spelling = tokenizer.spelling(id);
        const bool isNamed = !trimmed(spelling).empty() && templates.find(spelling) != std::string::npos;
        if (!isNamed && !tokenizer.isSpecial(id)) continue;
        ids_.insert(id);
        finder_.add({spelling});
    }
}

std::string ControlTokens::escape(std::string_view text) const {
    const std::string valid = unicode::repaired(text);
    std::string escaped;
    for (const auto& piece : finder_.split(valid)) {
        escaped += piece.text;
        if (piece.token == nullptr) continue;
        // An escape after every character also breaks the spellings that overlap this one.
        for (const auto character : unicode::characters(piece.token->content)) {
            escaped.append(character).append(kTokenEscape);
        }
    }
    return escaped;
}

std::string ControlTokens::decodeEscaped(std::span<const TokenId> tokens) const {
    // Only the start of a text loses the tokenizer's prefix space.
    const auto first = std::ranges::find_if(tokens, [&](TokenId id) { return ids_.contains(id); });
    std::string text = escape(tokenizer_.decode({tokens.begin(), first}, /*skipSpecialTokens=*/false));
    std::string ordinary;
    for (const TokenId id : std::span(first, tokens.end())) {
        if (ids_.contains(id)) {
            text += escape(ordinary) + tokenizer_.spelling(id);
            ordinary.clear();
        } else {
            ordinary += tokenizer_.tokenBytes(id);
        }
    }
    return text + escape(ordinary);
}

Json unescaped(const Json& value, int depth) {
    if (depth > kMaxJsonDepth / 2) throw badInput("the turn", "a value is nested too deeply");
    if (value.is_string()) return without(kTokenEscape, value.get<std::string>());
    if (!value.is_structured()) return value;
    Json result(value.type());
    for (const auto& item : value.items()) {
        Json& slot = value.is_array() ? result.emplace_back() : result[without(kTokenEscape, item.key())];
        slot = unescaped(item.value(), depth + 1);
    }
    return result;
}

}  // namespace cohort::conversation
