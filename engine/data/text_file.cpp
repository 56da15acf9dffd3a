#include "data/text_file.h"

#include <QStringDecoder>

#include "base/error.h"
#include "base/input_limits.h"

namespace cohort {
namespace {

std::optional<QStringConverter::Encoding> markedOrLikelyEncoding(QByteArrayView bytes) {
    if (const auto marked = QStringConverter::encodingForData(bytes)) return marked;
    // Without a mark, the zero half of a first character that is ASCII gives UTF-16 away.
    if (bytes.size() < 2 || (bytes[0] == 0) == (bytes[1] == 0)) return std::nullopt;
    return bytes[0] == 0 ? QStringConverter::Utf16BE : QStringConverter::Utf16LE;
}

QByteArrayView byteView(std::string_view text) {
    return {text.data(), static_cast<qsizetype>(text.size())};
}

}  // namespace

std::optional<std::string> decodeWideText(std::string_view bytes, const std::string& where) {
    const auto encoding = markedOrLikelyEncoding(byteView(bytes));
    if (!encoding || encoding == QStringConverter::Utf8) return std::nullopt;
    const auto damaged = [&] {
        return badInput(where, "this looks like UTF-16 text, but it is damaged or cut off", "save it again as UTF-8");
    };
    if (bytes.size() % 2 != 0) throw damaged();
    // In pieces, so that a large file is not held a second time as UTF-16.
    constexpr size_t kPiece = 1 << 16;
    QStringDecoder decoder(*encoding);
    QString piece;
    std::string text;
    text.reserve(bytes.size() / 2 * 3);
    for (size_t offset = 0; offset < bytes.size(); offset += kPiece) {
        piece += QString(decoder.decode(byteView(bytes.substr(offset, kPiece))));
        const qsizetype whole = piece.size() - (!piece.isEmpty() && piece.back().isHighSurrogate() ? 1 : 0);
        if (!QStringView(piece).first(whole).isValidUtf16()) throw damaged();
        text += piece.first(whole).toStdString();
        piece.remove(0, whole);
    }
    if (!piece.isEmpty()) throw damaged();
    return text;
}

std::string_view withoutByteOrderMark(std::string_view text) {
    constexpr std::string_view kMark = "\xEF\xBB\xBF";
    return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

bool isUtf8(std::string_view text) {
    return byteView(text).isValidUtf8();
}

void requireUtf8(std::string_view text, const std::string& where) {
    if (isUtf8(text)) return;
    throw badInput(where, "the text is not UTF-8 (it may be Windows-1252 or Latin-1)", "save the file as UTF-8");
}

std::string readTextFile(const std::filesystem::path& file) {
    constexpr size_t kLargestTextFile = size_t{8} << 20U;
    const std::string bytes = readFileUpTo(file, kLargestTextFile);
    std::string text(withoutByteOrderMark(decodeWideText(bytes, file.string()).value_or(bytes)));
    requireUtf8(text, file.string());
    return text;
}

}  // namespace cohort
