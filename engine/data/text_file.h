#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace cohort {

/// The text as UTF-8 if `bytes` are UTF-16 or UTF-32, with or without a byte-order mark. Otherwise empty.
std::optional<std::string> decodeWideText(std::string_view bytes, const std::string& where);

std::string_view withoutByteOrderMark(std::string_view text);

bool isUtf8(std::string_view text);

/// Throws bad input at `where` unless `text` is UTF-8.
void requireUtf8(std::string_view text, const std::string& where);

/// A file of settings as editors save it, as UTF-8 without a byte-order mark. One far too large for that is refused.
std::string readTextFile(const std::filesystem::path& file);

}  // namespace cohort
