#include "text/unicode.h"

#include <QString>

#include <array>

namespace cohort::unicode {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

bool continuesCharacter(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

/// QString::fromUtf8 would drop a leading U+FEFF.
QString toUtf16(std::string_view text) {
    QString out;
    for (size_t at = 0; at < text.size();) {
        const Character character = characterAt(text, at);
        out += QStringView(QChar::fromUcs4(character.code));
        at += character.size;
    }
    return out;
}

/// Some common characters that no normal form joins to what comes before them.
bool beginsAfresh(char32_t code) {
    return code < 0x300 || (code >= 0x391 && code <= 0x481) ||
           (code >= 0x4E00 && code <= 0xD7A3 && QChar::isLetter(code));
}

}  // namespace

Character characterAt(std::string_view text, size_t at) {
    const unsigned lead = static_cast<unsigned char>(text[at]);
    if (lead < 0x80) return {lead, 1};
    if (lead < 0xC2 || lead > 0xF4) return {kReplacement, 1};
    const size_t size = 2 + static_cast<size_t>(lead >= 0xE0) + static_cast<size_t>(lead >= 0xF0);

    // The second byte's range rules out overlong forms, surrogates and codes past U+10FFFF.
    unsigned low = 0x80;
    unsigned high = 0xBF;
    if (lead == 0xE0) low = 0xA0;
    if (lead == 0xF0) low = 0x90;
    if (lead == 0xED) high = 0x9F;
    if (lead == 0xF4) high = 0x8F;

    char32_t code = lead & (0x7FU >> size);
    for (size_t i = 1; i < size; ++i, low = 0x80, high = 0xBF) {
        const unsigned byte = at + i < text.size() ? static_cast<unsigned char>(text[at + i]) : 0;
        if (byte < low || byte > high) return {kReplacement, i};
        code = code << 6U | (byte & 0x3FU);
    }
    return {code, size};
}

Character characterBefore(std::string_view text, size_t end) {
    size_t begin = end - 1;
    while (begin > 0 && end - begin < 4 && continuesCharacter(text[begin])) --begin;
    const Character character = characterAt(text, begin);
    return character.size == end - begin ? character : Character{kReplacement, 1};
}

std::vector<std::string_view> characters(std::string_view text) {
    std::vector<std::string_view> out;
    for (size_t at = 0; at < text.size(); at += out.back().size()) {
        out.push_back(text.substr(at, characterAt(text, at).size));
    }
    return out;
}

size_t length(std::string_view text) {
    size_t count = 0;
    for (size_t at = 0; at < text.size(); at += characterAt(text, at).size) ++count;
    return count;
}

void append(std::string& text, char32_t code) {
    constexpr std::array<unsigned, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
    unsigned following = 0;
    for (const char32_t limit : {0x80, 0x800, 0x10000}) following += code >= limit ? 1 : 0;
    text += static_cast<char>(kLeads[following] | code >> (6 * following));
    while (following > 0) {
        --following;
        text += static_cast<char>(0x80U | (code >> (6 * following) & 0x3FU));
    }
}

std::string repaired(std::string_view bytes) {
    std::string out;
    out.reserve(bytes.size());
    for (size_t at = 0; at < bytes.size();) {
        const Character character = characterAt(bytes, at);
        append(out, character.code);
        at += character.size;
    }
    return out;
}

bool isWhiteSpace(char32_t code) {
    return QChar::isSpace(code);
}

std::string normalized(std::string_view text, Form form) {
    constexpr std::array kForms{QString::NormalizationForm_D, QString::NormalizationForm_C,
                                QString::NormalizationForm_KD, QString::NormalizationForm_KC};
    // Qt's time grows with the square of the length, so it gets the text in parts.
    constexpr size_t kPartBytes = 1024;
    std::string out;
    while (!text.empty()) {
        size_t end = 0;
        while (end < text.size() && (end < kPartBytes || !beginsAfresh(characterAt(text, end).code))) {
            end += characterAt(text, end).size;
        }
        out += toUtf16(text.substr(0, end))
                   .normalized(kForms[static_cast<size_t>(form)], QChar::Unicode_9_0)
                   .toStdString();
        text.remove_prefix(end);
    }
    return out;
}

std::string withoutMarks(std::string_view text) {
    std::string out;
    for (const std::string_view character : characters(text)) {
        const char32_t code = characterAt(character, 0).code;
        // Three characters have changed sides since.
        const bool wasMark = QChar::isMark(code) ? code != 0x111C9 : code == 0x1CF2 || code == 0x1CF3;
        if (!wasMark || QChar::unicodeVersion(code) > QChar::Unicode_9_0) out += character;
    }
    return out;
}

std::string upper(std::string_view text) {
    return toUtf16(text).toUpper().toStdString();
}

std::string lower(std::string_view text) {
    QString out = toUtf16(text);
    // Qt leaves out the one rule that depends on context: a sigma that ends a word.
    const auto isCased = [&](qsizetype i) { return i < out.size() && (out[i].isUpper() || out[i].isLower()); };
    for (qsizetype i = 1; i < out.size(); ++i) {
        if (out[i] == u'Σ' && isCased(i - 1) && !isCased(i + 1)) out[i] = u'ς';
    }
    return out.toLower().toStdString();
}

std::string lowerEach(std::string_view text) {
    return toUtf16(text).toLower().toStdString();
}

}  // namespace cohort::unicode
