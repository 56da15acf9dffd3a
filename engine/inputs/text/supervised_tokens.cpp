#include "inputs/text/supervised_tokens.h"

#include <algorithm>

#include "core/base/error.h"
#include "inputs/text/messages.h"

namespace cohort {
namespace {

int64_t commonLength(const Tokens& a, const Tokens& b) {
    return std::ranges::mismatch(a, b).in1 - a.begin();
}

class SequenceBuilder {
public:
    /// `before` is what the model would be given for the turn, and `after` also has the turn.
    void addTurn(const Tokens& before, Tokens after) {
        const int64_t start = std::max<int64_t>(commonLength(before, after), 1);
        if (start >= std::ssize(after)) return;
        const bool extends =
            !sequences_.empty() && start >= std::ssize(last_) && commonLength(last_, after) == std::ssize(last_);
        if (!extends) sequences_.push_back({Tokens(after.begin(), after.begin() + start)});
        SupervisedSequence& sequence = sequences_.back();
        const int64_t prompt = std::ssize(sequence.prompt);
        sequence.rest.assign(after.begin() + prompt, after.end());
        sequence.mask.resize(start - prompt, 0);
        sequence.mask.resize(sequence.rest.size(), 1);
        last_ = std::move(after);
    }

    std::vector<SupervisedSequence> finish(const std::string& where) {
        if (!sequences_.empty()) return std::move(sequences_);
        throw badInput(
            where, "it has no reply for the warm start to train on",
            "end the chat with the assistant's turn, or set warm_start.completion or warm_start.completion_column");
    }

private:
    std::vector<SupervisedSequence> sequences_;
    Tokens last_;
};

}  // namespace

std::vector<SupervisedSequence> tokenizeExample(const Prompter& prompter, const Json& prompt, const Json& completion,
                                                const std::string& where, const Json& tools) {
    SequenceBuilder builder;
    const ChatFormat* format = prompter.chatFormat();
    if (format == nullptr || (prompt.is_string() && format->isFormatted(prompt.get<std::string>()))) {
        const Prompt built = prompter.build(prompt, where);
        if (completion.is_array())
            throw badInput(where, "the completion is a list of messages, but the prompt is not a chat", "make it text");
        if (completion.is_string()) builder.addTurn(built.tokens, prompter.withReply(built, completion));
        return builder.finish(where);
    }

    Json chat = prompt.is_string() ? Json::array({chatMessage("user", prompt)}) : prompt;
    Json turns = completion.is_string() ? Json::array({chatMessage("assistant", completion)}) : completion;
    if (completion.is_null()) turns = std::exchange(chat, Json::array());
    for (Json& message : turns) {
        const bool isTrained = message.at("role") == "assistant" && !chat.empty();
        const Tokens before = isTrained ? prompter.build(chat, where, tools).tokens : Tokens();
        if (const auto begun = isTrained ? finalAssistantText(chat) : std::nullopt) {
            // The model continues that message.
            message["content"] = *begun + (message["content"].is_string() ? message["content"].get<std::string>() : "");
            chat.erase(chat.size() - 1);
        }
        chat.push_back(std::move(message));
        if (isTrained) builder.addTurn(before, prompter.buildFinished(chat, where, tools).tokens);
    }
    return builder.finish(where);
}

}  // namespace cohort
