#include "inputs/text/conversation/known_formats.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "inputs/text/conversation/python_regex.h"
#include "inputs/text/conversation/response_template.h"
#include "inputs/text/conversation/tool_calls.h"
#include "inputs/text/thought.h"

namespace cohort::conversation {
namespace {

struct CallFormat {
    const char* open;   ///< A pattern. It captures the tool's name, unless the body has it.
    const char* close;  ///< A pattern, in which END stands for the end of the turn.
    const char* content;
    const char* options = "{}";
    bool stripsAnswer = true;
};

constexpr const char* kLenient = R"({"lenient": true})";
constexpr std::array kCallFormats{
    // Qwen2.5, Qwen3 and Granite 4.0. TRL keeps the white space around their answers.
    CallFormat{R"(\n?<tool_call>)", R"(</tool_call>\s*)", "json", "{}", false},
    // Qwen3.5 and Qwen3-Coder.
    CallFormat{R"(<tool_call>\s*<function=(?P<name>[^>\n]+)>)", R"(</tool_call>\s*)", "xml-inline",
               R"({"tag_pattern": "<parameter=(?P<key>[^>\\n]+)>(?P<value>.*?)</parameter>", "value_parser": {}})"},
    // Llama 3.1 and 3.2.
    CallFormat{R"re((?:<\|python_tag\|>)?\{\s*"name"\s*:\s*"(?P<name>[^"]+)"\s*,\s*"parameters"\s*:)re",
               R"(\}\s*(?:<\|eom_id\|>|END))", "json"},
    // Gemma 4.
    CallFormat{R"(<\|tool_call>call:(?P<name>[-.\w]+))", R"(<tool_call\|>\s*)", "json",
               R"({"unquoted_keys": true, "string_delims": [["<|\"|>", "<|\"|>"]]})"},
    // LFM2 and LFM2.5.
    CallFormat{R"(<\|tool_call_start\|>)", R"(<\|tool_call_end\|>\s*)", "python-call-list", kLenient},
    // gpt-oss. Its template names the tool before the channel, but the model may name it afterwards.
    CallFormat{R"(to=functions\.(?P<name>[^<\s]+)(?:[^<]|<\|channel\|>|<\|constrain\|>)*+<\|message\|>)",
               R"(<\|end\|>|END)", "json"},
    // Ministral 3 and Mistral Medium.
    CallFormat{R"(\[TOOL_CALLS\](?P<name>[^\[]+)(?:\[CALL_ID\]\w*)?\[ARGS\])", R"((?=\[TOOL_CALLS\])|END)", "json"},
    // OLMo 3.
    CallFormat{"<function_calls>", R"(</function_calls>\s*)", "python-call-list", kLenient},
};

/// Matches the end of the turn, with its end token if it has one.
std::string endPattern(const TurnLayout& layout) {
    std::string choices;
    for (const std::string& spelling : layout.closerSpellings()) choices += literalPattern(spelling) + '|';
    return concat("(?:", choices, R"()\Z)");
}

Json callField(const CallFormat& format, const std::string& end) {
    const bool isList = std::string_view(format.content) == "python-call-list";
    const bool capturesName = std::string_view(format.open).find("<name>") != std::string_view::npos;
    Json function = "{content}";
    if (isList || capturesName) function = {{"name", "{name}"}, {"arguments", isList ? "{arguments}" : "{content}"}};
    return {{"open_pattern", format.open},
            {"close_pattern", Regex("END", "call formats").replaced(format.close, end)},
            {"content", format.content},
            {"content_args", Json::parse(format.options)},
            {"repeats", true},
            {"transform_each", isList},
            {"transform", {{"type", "function"}, {"function", function}}}};
}

bool readsProbe(const CallFormat& format, const TurnLayout& layout) try {
    const ResponseTemplate candidate(
        {{"start_anchor", "\n"}, {"fields", {{"tool_calls", callField(format, endPattern(layout))}}}}, "");
    const Json message = candidate.parse(layout.renderedCall(), Json::array());
    return standardCalls(message.value("tool_calls", Json())) == Json::array({TurnLayout::probeCall()});
} catch (const Error&) {
    return false;
}

Json textFields(std::string_view chatTemplate, const std::string& end, bool stripsAnswer) {
    const auto textField = [&](std::string_view open, std::string_view close) {
        return Json{{"open", open}, {"close_pattern", concat(literalPattern(close), R"(\s*|)", end)}};
    };
    const auto mentions = [&](std::string_view marker) { return chatTemplate.find(marker) != std::string_view::npos; };
    if (mentions(kHarmonyFinalHeader)) {
        return {{"reasoning_content", textField("<|channel|>analysis<|message|>", "<|end|>")},
                {"content", textField(kHarmonyFinalHeader, "<|end|>")}};
    }
    const Json thought = mentions("<channel|>") ? textField("<|channel>thought", "<channel|>")
                         : mentions("[THINK]")  ? textField("[THINK]", "[/THINK]")
                                                : textField("<think>", "</think>");
    return {{"reasoning_content", thought},
            {"content", {{"close_pattern", end}, {"content_args", {{"strip", stripsAnswer}}}}}};
}

}  // namespace

Json knownFormat(const TurnLayout& layout, std::string_view chatTemplate) {
    const auto* calls =
        std::ranges::find_if(kCallFormats, [&](const auto& format) { return readsProbe(format, layout); });
    const bool isKnown = calls != kCallFormats.end();
    const std::string end = endPattern(layout);
    Json fields = textFields(chatTemplate, end, isKnown && calls->stripsAnswer);
    if (isKnown) fields["tool_calls"] = callField(*calls, end);

    std::vector<std::string> anchors;
    for (const std::string& header : layout.headers()) anchors.push_back(literalPattern(header) + R"(\s*)");
    return {{"start_anchor_pattern", anchors.empty() ? "(?!)" : join(anchors, "|")}, {"fields", std::move(fields)}};
}

}  // namespace cohort::conversation
