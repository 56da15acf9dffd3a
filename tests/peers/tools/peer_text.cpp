// Answers each JSON line on standard input with one on standard output: {"result": ...} or {"error": "..."}.
#include <iostream>

#include "core/base/error.h"
#include "inputs/text/conversation/conversation.h"
#include "inputs/text/jinja/template.h"
#include "inputs/text/prompter.h"
#include "inputs/text/thought.h"

namespace cohort {
namespace {

template <typename Type>
Json orNull(const std::optional<Type>& value) {
    return value ? Json(*value) : Json();
}

Json describe(const Tokenizer& tokenizer) {
    return {{"size", tokenizer.size()},
            {"end", tokenizer.endTokens()},
            {"start", orNull(tokenizer.startToken())},
            {"pad", orNull(tokenizer.padToken())},
            {"named", tokenizer.namedTokens()}};
}

std::vector<unsigned char> bytesOf(const Tokenizer& tokenizer, const Tokens& ids) {
    std::string bytes;
    for (const TokenId id : ids) bytes += tokenizer.tokenBytes(id);
    return {bytes.begin(), bytes.end()};
}

PromptSettings readSettings(const Json& request) {
    PromptSettings settings;
    if (request.contains("template")) settings.chatTemplate = request["template"].get<std::string>();
    if (request.contains("system")) settings.systemPrompt = request["system"].get<std::string>();
    if (request.contains("chat")) settings.chat = request["chat"].get<bool>();
    settings.variables = request.value("variables", Json::object());
    settings.date = request.value("date", "");
    return settings;
}

Json buildPrompt(const Tokenizer& tokenizer, const Json& request) {
    const Prompt prompt = Prompter(tokenizer, readSettings(request))
                              .build(request.at("prompt"), "prompt", request.value("tools", Json()));
    return {{"text", prompt.text}, {"tokens", prompt.tokens}};
}

/// For each of the turns, gives the tokens that follow it if it has `messages`, and otherwise its parsed message.
Json converse(const Tokenizer& tokenizer, const Json& request) {
    const Json tools = request.value("tools", Json());
    const Prompter prompter(tokenizer, readSettings(request));
    const Conversation conversation(tokenizer, prompter, !tools.is_null());
    Json results = Json::array();
    for (const Json& turn : request.at("turns")) {
        const auto ids = turn.at("ids").get<Tokens>();
        results.push_back(turn.contains("messages")
                              ? Json(conversation.continuation(ids, turn.at("messages")))
                              : conversation.parseTurn(turn.at("before").get<Tokens>(), ids, tools));
    }
    return results;
}

Json answer(Tokenizer& tokenizer, const Json& request) {
    const auto text = [&](const char* key) { return request.at(key).get<std::string>(); };
    const std::string action = text("do");
    if (action == "encode") return tokenizer.encode(text("text"), request.value("special", false));
    if (action == "decode") return tokenizer.decode(request.at("ids").get<Tokens>(), request.value("skip", false));
    if (action == "bytes") return bytesOf(tokenizer, request.at("ids").get<Tokens>());
    if (action == "inputs") return jinja::Template(text("template"), "template").inputs();
    if (action == "end") return Prompter(tokenizer, {.date = request.value("date", "")}).endTokens();
    if (action == "completion")
        return Prompter(tokenizer, {.date = text("date")}).decodeCompletion(request.at("ids").get<Tokens>());
    if (action == "answer") return orNull(splitThought(text("text")).answer);
    if (action == "prompt") return buildPrompt(tokenizer, request);
    if (action == "converse") return converse(tokenizer, request);
    if (action == "render") {
        return jinja::Template(text("template"), "template").render(request.at("variables"), text("date"));
    }
    if (action == "save") {
        tokenizer.save(text("folder"));
    } else if (action == "load") {
        tokenizer = request.contains("folder") ? Tokenizer::load(text("folder")) : Tokenizer::bytes();
    } else {
        throw badInput("request", inQuotes(action) + " is not known");
    }
    return describe(tokenizer);
}

}  // namespace
}  // namespace cohort

int main() try {
    cohort::Tokenizer tokenizer = cohort::Tokenizer::bytes();
    for (std::string line; std::getline(std::cin, line);) {
        cohort::Json reply;
        try {
            reply["result"] = cohort::answer(tokenizer, cohort::parseJson(line, "request", ""));
        } catch (const cohort::Error& error) {
            reply = {{"error", error.what()}};
        }
        std::cout << cohort::dumpJson(reply) << '\n' << std::flush;
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
