#pragma once

#include <string>

namespace cohort {

/// What users' files, their code or a model wrote must not steer the terminal. Line ends and tabs stay.
inline std::string withoutControls(std::string text) {
    for (char& c : text) {
        if (c != '\n' && c != '\t' && (static_cast<unsigned char>(c) < 0x20 || c == 0x7F)) c = '?';
    }
    // U+0080 to U+009F, among them a one-character ESC [.
    for (size_t at = 0; (at = text.find('\xC2', at)) != std::string::npos; ++at) {
        if ((static_cast<unsigned char>(text[at + 1]) & 0xE0) == 0x80) text.replace(at, 2, "?");
    }
    return text;
}

}  // namespace cohort
