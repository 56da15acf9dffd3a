#include "text/normalizer.h"

#include <array>

#include "text/pattern.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace cohort {
namespace {

/// A step that has no options, and changes each character where it stands.
template <std::string (*kConvert)(std::string_view)>
Normalizer::Step readConversion(const nlohmann::json& /*step*/, const std::string& /*where*/) {
    return [](const Fragment& in) { return Fragment{kConvert(in.text), kConvert(in.text.substr(0, in.lead)).size()}; };
}

template <unicode::Form kForm>
std::string inForm(std::string_view text) {
    return unicode::normalized(text, kForm);
}

Normalizer::Step readPrepend(const nlohmann::json& step, const std::string& /*where*/) {
    return [prefix = step.at("prepend").get<std::string>()](Fragment fragment) {
        fragment.prepend(prefix);
        return fragment;
    };
}

Normalizer::Step readReplacement(const nlohmann::json& step, const std::string& where) {
    return [pattern = Pattern::read(step, where), content = step.at("content").get<std::string>()](const Fragment& in) {
        return pattern.replaced(in, content);
    };
}

Normalizer::Step readSpaceStrip(const nlohmann::json& step, const std::string& /*where*/) {
    return [left = step.at("strip_left").get<bool>(), right = step.at("strip_right").get<bool>()](const Fragment& in) {
        std::string_view text = in.text;
        if (left) text = unicode::withoutLeading(text, unicode::isWhiteSpace);
        if (right) text = unicode::withoutTrailing(text, unicode::isWhiteSpace);
        return in.part(text);
    };
}

struct NormalizerType {
    std::string_view name;
    Normalizer::Step (*read)(const nlohmann::json& step, const std::string& where);
};

constexpr std::array<NormalizerType, 9> kNormalizerTypes{{
    {"Lowercase", readConversion<unicode::lowerEach>},
    {"NFC", readConversion<inForm<unicode::Form::Nfc>>},
    {"NFD", readConversion<inForm<unicode::Form::Nfd>>},
    {"NFKC", readConversion<inForm<unicode::Form::Nfkc>>},
    {"NFKD", readConversion<inForm<unicode::Form::Nfkd>>},
    {"Prepend", readPrepend},
    {"Replace", readReplacement},
    {"Strip", readSpaceStrip},
    {"StripAccents", readConversion<unicode::withoutMarks>},
}};

}  // namespace

Normalizer::Normalizer(const nlohmann::json& section, const std::string& where) {
    for (const nlohmann::json* step : tokenizer_json::steps(section, "normalizers")) {
        steps_.push_back(tokenizer_json::supported(kNormalizerTypes, "normalizer", *step, where).read(*step, where));
    }
}

Fragment Normalizer::normalize(Fragment fragment) const {
    for (const Step& step : steps_) fragment = step(fragment);
    return fragment;
}

}  // namespace cohort
