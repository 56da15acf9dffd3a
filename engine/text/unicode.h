#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cohort::unicode {

struct Character {
    char32_t code;
    size_t size;  ///< In bytes of UTF-8.
};

/// The character that begins at byte `at`. The longest start of a broken sequence counts as one U+FFFD.
Character characterAt(std::string_view text, size_t at);

/// The character that ends before byte `end`.
Character characterBefore(std::string_view text, size_t end);

std::vector<std::string_view> characters(std::string_view text);
size_t length(std::string_view text);
void append(std::string& text, char32_t code);

/// Valid UTF-8, with broken sequences replaced as Python and Rust do it.
std::string repaired(std::string_view bytes);

/// Unicode's White_Space property.
bool isWhiteSpace(char32_t code);

/// `text` without the characters at its start, or at its end, that pass the test.
template <typename Test>
std::string_view withoutLeading(std::string_view text, const Test& test) {
    while (!text.empty() && test(characterAt(text, 0).code)) text.remove_prefix(characterAt(text, 0).size);
    return text;
}

template <typename Test>
std::string_view withoutTrailing(std::string_view text, const Test& test) {
    while (!text.empty() && test(characterBefore(text, text.size()).code)) {
        text.remove_suffix(characterBefore(text, text.size()).size);
    }
    return text;
}

enum class Form { Nfd, Nfc, Nfkd, Nfkc };

/// By the tables of Unicode 9, which Hugging Face's tokenizers use.
std::string normalized(std::string_view text, Form form);

/// Without combining marks, by the same tables.
std::string withoutMarks(std::string_view text);

std::string upper(std::string_view text);
std::string lower(std::string_view text);

/// Lower case a character at a time, so that a sigma at the end of a word is like any other.
std::string lowerEach(std::string_view text);

}  // namespace cohort::unicode
