#include "text/prompter.h"

#include "toy_tokenizer.h"

namespace cohort {
namespace {

constexpr const char* kTurns =
    "{% for m in messages %}{{ m.role }}:{{ m.content }}|{% endfor %}{% if add_generation_prompt %}>{% endif %}";

std::string promptText(const Tokenizer& tokenizer, const PromptSettings& settings, const char* prompt) {
    return Prompter(tokenizer, settings).build(Json::parse(prompt), "train.jsonl:3").text;
}

}  // namespace

class PrompterTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void textBecomesChatWhereThereIsATemplate() {
        testing::ToyTokenizer toy;
        QCOMPARE(promptText(toy.load(), {}, R"("hi")"), std::string("hi"));
        toy.config["chat_template"] = kTurns;
        QCOMPARE(promptText(toy.load(), {}, R"("hi")"), std::string("user:hi|>"));
        QCOMPARE(promptText(toy.load(), {.chat = false}, R"("hi")"), std::string("hi"));
        QCOMPARE(promptText(toy.load(), {.chatTemplate = "{{ eos_token }}"}, R"("hi")"), std::string("<|end|>"));
    }

    void theSystemPromptComesFirstUnlessTheRowHasOne() {
        const Tokenizer tokenizer = Tokenizer::bytes();
        const PromptSettings chat{.chatTemplate = kTurns, .systemPrompt = "S"};
        QCOMPARE(promptText(tokenizer, chat, R"("hi")"), std::string("system:S|user:hi|>"));
        QCOMPARE(promptText(tokenizer, chat, R"([{"role": "system", "content": "own"}])"), std::string("system:own|>"));
        QCOMPARE(promptText(tokenizer, {.systemPrompt = "S"}, R"("hi")"), std::string("S\n\nhi"));
    }

    void everyPromptHasExactlyOneStartToken() {
        testing::ToyTokenizer toy;
        const TokenId start = toy.addStartToken();
        const Tokenizer tokenizer = toy.load();
        const PromptSettings withStart{.chatTemplate = "{{ bos_token }}{{ messages[0].content }}"};
        const PromptSettings withoutStart{.chatTemplate = "{{ messages[0].content }}"};
        for (const char* text : {"x", "<s>x"}) {
            for (const PromptSettings& settings : {PromptSettings(), withStart, withoutStart}) {
                QCOMPARE(Prompter(tokenizer, settings).build(text, "row").tokens, (Tokens{start, 'x'}));
            }
            QCOMPARE(Prompter(tokenizer, {.systemPrompt = "S"}).build(text, "row").tokens,
                     (Tokens{start, 'S', '\n', '\n', 'x'}));
        }
    }

    void promptsStayText() {
        QCOMPARE(promptText(Tokenizer::bytes(), {.chatTemplate = kTurns}, R"("{{ 1 + 1 }}")"),
                 std::string("user:{{ 1 + 1 }}|>"));
    }

    void errorsNameThePlaceAndTheMend() {
        const Tokenizer tokenizer = Tokenizer::bytes();
        const char* messages = R"([{"role": "user", "content": "hi"}])";
        const PromptSettings chat{.chatTemplate = kTurns};
        const PromptSettings raising{.chatTemplate = "\n{{ raise_exception('no') }}", .chatTemplateName = "my.jinja"};
        VERIFY_BAD_INPUT(promptText(tokenizer, {.chat = true}, R"("hi")"), "model.chat_template", "data.chat");
        VERIFY_BAD_INPUT(promptText(tokenizer, {}, messages), "train.jsonl:3", "model.chat_template");
        VERIFY_BAD_INPUT(promptText(tokenizer, {.chat = false}, messages), "train.jsonl:3", "data.chat");
        VERIFY_BAD_INPUT(promptText(tokenizer, {}, R"("")"), "train.jsonl:3", "empty");
        VERIFY_BAD_INPUT(promptText(tokenizer, chat, "7"), "train.jsonl:3", "data.prompt_column");
        VERIFY_BAD_INPUT(promptText(tokenizer, chat, R"([{"content": "hi"}])"), "message 1", "no role");
        VERIFY_BAD_INPUT(promptText(tokenizer, chat, R"([{"role": "user"}])"), "message 1", "content");
        VERIFY_BAD_INPUT(promptText(tokenizer, raising, messages), "train.jsonl:3", "my.jinja:2", "raised: no");
    }
};

COHORT_TEST(PrompterTest)

}  // namespace cohort

#include "prompter_test.moc"
