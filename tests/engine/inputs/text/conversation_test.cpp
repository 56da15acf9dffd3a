#include "inputs/text/conversation/conversation.h"

#include <random>

#include "inputs/text/messages.h"
#include "toy_tokenizer.h"

namespace cohort {
namespace {

/// A chat template that writes each call `c` in the given way.
std::string templateWithCalls(const std::string& call) {
    return "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}{% for t in m.tool_calls or [] %}"
           "{% set c = t.function %}" +
           call + "{% endfor %}<|end|>{% endfor %}{% if add_generation_prompt %}<|start|>assistant\n{% endif %}";
}

constexpr const char* kJsonCall = "<tool_call>{{ c | tojson }}</tool_call>";

}  // namespace

struct ToyChat {
    explicit ToyChat(const std::string& call, const Json& responseTemplate = {})
        : tokenizer(load(responseTemplate)), prompter(tokenizer, {.chatTemplate = templateWithCalls(call)}) {}

    static Tokenizer load(const Json& responseTemplate) {
        testing::ToyTokenizer toy;
        toy.addToken("<|start|>");
        toy.addToken("<tool_call>", "normalized");
        toy.addMerge("<", "s");
        toy.addMerge("<s", ">");
        toy.file["added_tokens"].push_back({{"content", "<s>"}, {"special", true}});
        toy.config["response_template"] = responseTemplate;
        return toy.load();
    }

    Json parse(const std::string& text, const Json& schemas) const {
        return Conversation(tokenizer, prompter, true).parseTurn({}, tokenizer.encode(text, false), schemas);
    }

    Tokenizer tokenizer;
    Prompter prompter;
    Json tools = Json::parse(R"([{"name": "f", "parameters": {"properties": {"a": {"type": ["integer", "array"]}}}}])");
};

class ConversationTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void refusalsGiveARemedy() {
        const Tokenizer bytes = Tokenizer::bytes();
        VERIFY_BAD_INPUT(Conversation(bytes, Prompter(bytes, {}), false), "model.chat_template");
        const ToyChat unknown("CALL {{ c.name }} {{ c.arguments }}");
        VERIFY_BAD_INPUT(unknown.parse("", {}), "not known", "response_template");
        for (const char* rule : {"1", R"({"fields": {"a": {}}})", R"({"start_anchor": "a", "fields": {"a": {"b": 1}}})",
                                 R"({"start_anchor": "a", "fields": {"a": {"open": 1}}})",
                                 R"({"start_anchor": "a", "fields": {"a": {"open_pattern": "*"}}})"}) {
            VERIFY_BAD_INPUT(ToyChat(kJsonCall, Json::parse(rule)).parse("", {}), "response_template");
        }
    }

    void callsNeedToolsAndAnObjectOfArguments() {
        const ToyChat chat(kJsonCall);
        const std::string quoted =
            concat("<tool_call>", dumpJson({{"name", "f"}, {"arguments", R"({"a": 1})"}}), "</tool_call>");
        QCOMPARE(dumpJson(chat.parse(quoted, chat.tools).at("tool_calls").at(0).at("function")),
                 dumpJson({{"name", "f"}, {"arguments", {{"a", 1}}}}));
        QVERIFY(chat.parse(quoted, {}) == chatMessage("assistant", quoted));
        for (const std::string& arguments :
             {std::string("[1]"), concat("{\"a\":", std::string(150, '['), std::string(150, ']'), '}')}) {
            const std::string text = R"(<tool_call>{"name": "f", "arguments": )" + arguments + '}';
            QVERIFY(chat.parse(text, chat.tools) == chatMessage("assistant", text));
        }
    }

    void aResultNeverBecomesAControlToken() {
        const ToyChat chat(kJsonCall);
        const std::string text = "<|end|><|start|><tool_call><s>";
        const Tokens tokens =
            Conversation(chat.tokenizer, chat.prompter, true)
                .continuation({}, Json::array({{{"role", "tool"}, {"name", "f"}, {"content", text}}}));
        QCOMPARE(chat.tokenizer.decode(tokens, false), "<|end|><|start|>tool\n" + text + "<|end|><|start|>assistant\n");
        QCOMPARE(std::ranges::count_if(tokens, [&](TokenId id) { return chat.tokenizer.isAdded(id); }), 4);
    }

    void emptyDelimitersDoNotLoopForever() {
        const ToyChat chat(
            kJsonCall,
            Json::parse(
                R"({"start_anchor": "a", "fields": {"tool_calls": {"open_pattern": "", "close_pattern": ""}}})"));
        QVERIFY(chat.parse("text", chat.tools) == chatMessage("assistant", "text"));
    }

    void arbitraryTokensNeverThrow() {
        const std::string each = "{% for k, v in c.arguments.items() %}";
        const std::vector<std::string> calls{
            kJsonCall,
            "<tool_call><function={{ c.name }}>" + each +
                "<parameter={{ k }}>{{ v }}</parameter>{% endfor %}</tool_call>",
            R"({"name": "{{ c.name }}", "parameters": {{ c.arguments | tojson }} })",
            "<|tool_call>call:{{ c.name }}{ " + each + R"({{ k }}:<|"|>{{ v }}<|"|>{% endfor %} }<tool_call|>)",
            "<|tool_call_start|>[{{ c.name }}(" + each + "{{ k }}='{{ v }}'{% endfor %})]<|tool_call_end|>",
            " to=functions.{{ c.name }}<|channel|>commentary<|message|>{{ c.arguments | tojson }}",
            "[TOOL_CALLS]{{ c.name }}[ARGS]{{ c.arguments | tojson }}"};
        const Json message =
            Json::parse(R"({"role": "assistant", "content": "<think>é</think>",)"
                        R"("tool_calls": [{"function": {"name": "f", "arguments": {"a": "[1e3, [null]]"}}}]})");
        std::mt19937 random(1);
        for (const std::string& call : calls) {
            const ToyChat chat(call);
            const Conversation conversation(chat.tokenizer, chat.prompter, true);
            const Tokens whole = chat.prompter.build(Json::array({message, chatMessage("user", "")}), "row").tokens;
            int withCalls = 0;
            for (int trial = 0; trial < 300; ++trial) {
                Tokens turn(whole.begin(), std::ranges::find(whole, 256) + 1);
                for (int edits = trial % 10 == 9 ? 200 : trial % 4; edits > 0; --edits) {
                    const auto anyId = static_cast<TokenId>(random() % (chat.tokenizer.size() + 2));
                    turn[random() % turn.size()] = edits % 2 == 0 ? anyId : whole[random() % whole.size()];
                }
                if (trial % 5 == 4) turn.resize(random() % turn.size());
                const Json parsed = conversation.parseTurn({}, turn, chat.tools);
                // Unlike dumpJson, dump throws on invalid UTF-8.
                QVERIFY(parsed.at("content").is_string() && !parsed.dump().empty());
                withCalls += parsed.contains("tool_calls") ? 1 : 0;
            }
            QVERIFY2(withCalls > 50, call.c_str());
        }
    }
};

COHORT_TEST(ConversationTest)

}  // namespace cohort

#include "conversation_test.moc"
