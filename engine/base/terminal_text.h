#pragma once

#include <string>

namespace cohort {

/// What users' files, their code or a model wrote must not steer the terminal. Line ends and tabs stay.
inline std::string withoutControls(std::string text) {
    for (char& c : text) {
        if (c != '\n' && c != '\t' && (static_cast<unsigned char>(c) < 0x20 || c == 0x7F)) c = '?';
    }
    return text;
}

}  // namespace cohort
