#include "data/data_text.h"

#include <QString>

#include <algorithm>

#include "base/error.h"
#include "data/row_limits.h"
#include "data/text_file.h"

namespace cohort {
namespace {

constexpr size_t kLineBlock = 512;

/// Windows-1252 is Latin-1 but for the bytes from 0x80 to 0x9F. A question mark stands for one that it leaves unused.
constexpr std::u16string_view kWindowsExtras = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";

bool isBeyondAscii(char c) {
    return static_cast<unsigned char>(c) >= 0x80;
}

char16_t fromWindows1252(unsigned char c) {
    return c >= 0x80 && c < 0xA0 ? kWindowsExtras[c - 0x80] : c;
}

/// Western text has its accents one or two at a time. Cyrillic, Greek and East Asian code pages give long runs of such
/// bytes, and a file that was joined from two encodings has some that are UTF-8.
bool looksLikeWindows1252(std::string_view text) {
    constexpr ptrdiff_t kMostLettersInARun = 3;
    for (auto run = text.begin(); (run = std::find_if(run, text.end(), isBeyondAscii)) != text.end();) {
        const auto end = std::find_if_not(run, text.end(), isBeyondAscii);
        if (isUtf8({run, end}) || std::any_of(run, end, [](char c) { return fromWindows1252(c) == u'?'; }) ||
            std::count_if(run, end, [](unsigned char c) { return c >= 0xC0; }) > kMostLettersInARun) {
            return false;
        }
        run = end;
    }
    return true;
}

/// Several times as fast as std::count.
int64_t occurrencesIn(std::string_view text, char sought) {
    int64_t count = 0;
    for (size_t at = 0; (at = text.find(sought, at)) != std::string_view::npos; ++at) ++count;
    return count;
}

}  // namespace

DataText::DataText(std::string name, std::string bytes)
    : name_(std::move(name)), bytes_(std::move(bytes)), decoded_(decodeWideText(bytes_, name_)) {
    const std::string_view all = text();
    isUtf8_ = isUtf8(all);
    const bool isMarked = withoutByteOrderMark(bytes_).size() != bytes_.size();
    isWindows1252_ = !isUtf8_ && !isMarked && looksLikeWindows1252(all);
    // Where rows end in a lone carriage return, a line feed can still occur inside a quoted cell.
    const size_t firstBreak = all.find('\r');
    const size_t firstFeed = all.find('\n');
    if (firstBreak < firstFeed && (firstFeed == std::string_view::npos ||
                                   (!trimmed(all).starts_with('{') && all.find("\r\n") == std::string_view::npos))) {
        lineEnd_ = '\r';
    }

    blockLines_.reserve(all.size() / kLineBlock + 1);
    int64_t line = 1;
    for (size_t offset = 0; offset <= all.size(); offset += kLineBlock) {
        blockLines_.push_back(line);
        line += occurrencesIn(all.substr(offset, kLineBlock), lineEnd_);
    }
}

std::string_view DataText::text() const {
    std::string_view all = withoutByteOrderMark(decoded_ ? *decoded_ : bytes_);
    if (all.ends_with('\x1A')) all.remove_suffix(1);  // The end mark that Windows' copy command adds.
    return all;
}

std::string DataText::toUtf8(std::string_view part, size_t offset) const {
    if (std::ssize(part) > kLargestRow) throw rowTooLarge(where(offset));
    if (part.find('\0') != std::string_view::npos) {
        throw badInput(where(offset), "the row holds zero bytes", "mend the file");
    }
    if (!isUtf8_ && !isWindows1252_ && !isUtf8(part)) {
        throw badInput(where(offset), "the text is not UTF-8, and the file as a whole is not Windows-1252",
                       "save all of it as UTF-8");
    }
    return toUtf8IfPossible(part);
}

std::string DataText::toUtf8IfPossible(std::string_view part) const {
    if (!isWindows1252_ || std::none_of(part.begin(), part.end(), isBeyondAscii)) return std::string(part);
    QString wide;
    wide.reserve(std::ssize(part));
    for (const char c : part) wide += QChar(fromWindows1252(c));
    return wide.toStdString();
}

std::optional<std::string> DataText::encodingNote() const {
    if (!isWindows1252_) return std::nullopt;
    constexpr size_t kAround = 12;
    const std::string_view all = text();
    const size_t first = std::find_if(all.begin(), all.end(), isBeyondAscii) - all.begin();
    const std::string sample = toUtf8IfPossible(all.substr(first - std::min(first, kAround), 2 * kAround));
    return concat(where(first), ": not UTF-8, so read as Windows-1252; if ", inQuotes(sample),
                  " looks wrong, save the file as UTF-8");
}

std::string DataText::where(size_t offset) const {
    const std::string_view before = text().substr(offset - offset % kLineBlock, offset % kLineBlock);
    const int64_t line = blockLines_.at(offset / kLineBlock) + occurrencesIn(before, lineEnd_);
    return name_ + ':' + std::to_string(line);
}

}  // namespace cohort
