// The layout is that of PKWARE's APPNOTE.TXT, section 4.3.
#include "base/zip_index.h"

#include <algorithm>

#include "base/byte_reader.h"

namespace cohort {
namespace {

constexpr uint64_t kLongestZipDirectory = 1 << 25;

class ZipReader {
public:
    explicit ZipReader(File& file) : file_(file), size_(file.size()) {}

    std::map<std::string, Extent> index() {
        const std::string directory = readDirectory();
        std::map<std::string, Extent> members;
        for (ByteReader entries(directory, damaged()); !entries.rest().empty();) {
            if (!members.insert(readMember(entries)).second) throw damaged();
        }
        return members;
    }

private:
    Error damaged() const { return badInput(file_.path().string(), "its zip directory is damaged", kFetchAgain); }

    void checkInside(uint64_t begin, uint64_t count) const {
        if (begin > size_ || count > size_ - begin) throw damaged();
    }

    std::string bytesAt(uint64_t begin, uint64_t count) {
        checkInside(begin, count);
        return file_.readAt(static_cast<int64_t>(begin), count);
    }

    void expect(ByteReader& bytes, std::string_view signature) const {
        if (bytes.take(signature.size()) != signature) throw damaged();
    }

    std::string readDirectory() {
        constexpr uint64_t kEndSize = 22;
        constexpr uint64_t kLocatorSize = 20;
        const uint64_t tailSize = std::min(size_, kLocatorSize + kEndSize + UINT16_MAX);  // A comment may follow.
        const std::string tail = bytesAt(size_ - tailSize, tailSize);
        const size_t found = tailSize < kEndSize ? std::string::npos : tail.rfind("PK\5\6", tailSize - kEndSize);
        if (found == std::string::npos) {
            throw badInput(file_.path().string(), "the file is cut off: its zip directory is missing", kFetchAgain);
        }
        ByteReader end(std::string_view(tail).substr(found + 12), damaged());
        uint64_t size = end.number<uint32_t>();
        uint64_t begin = end.number<uint32_t>();

        if (found >= kLocatorSize && tail.compare(found - kLocatorSize, 4, "PK\6\7") == 0) {
            ByteReader locator(std::string_view(tail).substr(found - kLocatorSize + 8), damaged());
            const std::string record = bytesAt(locator.number<uint64_t>(), 56);
            ByteReader wideEnd(record, damaged());
            expect(wideEnd, "PK\6\6");
            wideEnd.take(36);
            size = wideEnd.number<uint64_t>();
            begin = wideEnd.number<uint64_t>();
        }
        if (size > kLongestZipDirectory) throw damaged();
        return bytesAt(begin, size);
    }

    std::pair<std::string, Extent> readMember(ByteReader& entry) {
        expect(entry, "PK\1\2");
        entry.take(4);  // Versions.
        const bool encrypted = (entry.number<uint16_t>() & 1U) != 0;
        const bool compressed = entry.number<uint16_t>() != 0;
        entry.take(8);  // Time and checksum.
        uint64_t packedSize = entry.number<uint32_t>();
        uint64_t size = entry.number<uint32_t>();
        const auto nameSize = entry.number<uint16_t>();
        const auto extraSize = entry.number<uint16_t>();
        const auto commentSize = entry.number<uint16_t>();
        entry.take(8);  // Disk and attributes.
        uint64_t header = entry.number<uint32_t>();
        const std::string name(entry.take(nameSize));
        widen(entry.take(extraSize), {&size, &packedSize, &header});
        entry.take(commentSize);

        if (encrypted || compressed) {
            throw badInput(file_.path().string(),
                           inQuotes(name) + " in it is compressed or encrypted, which torch.save never does",
                           "use the file as torch.save wrote it");
        }
        const uint64_t begin = contentAfter(header);
        checkInside(begin, size);
        if (packedSize != size) throw damaged();
        return {name, {static_cast<int64_t>(begin), static_cast<int64_t>(size)}};
    }

    /// Zip64 keeps the numbers that overflow 32 bits in an extra field.
    void widen(std::string_view extra, std::initializer_list<uint64_t*> numbers) const {
        for (ByteReader fields(extra, damaged()); fields.rest().size() >= 4;) {
            const bool isZip64 = fields.number<uint16_t>() == 1;
            const std::string_view content = fields.take(fields.number<uint16_t>());
            if (!isZip64) continue;
            ByteReader field(content, damaged());
            for (uint64_t* number : numbers) {
                if (*number == UINT32_MAX) *number = field.number<uint64_t>();
            }
        }
    }

    /// A member's own header has padding that the directory does not know of.
    uint64_t contentAfter(uint64_t header) {
        const std::string record = bytesAt(header, 30);
        ByteReader fields(record, damaged());
        expect(fields, "PK\3\4");
        fields.take(22);
        const auto nameSize = fields.number<uint16_t>();
        return header + record.size() + nameSize + fields.number<uint16_t>();
    }

    File& file_;
    uint64_t size_;
};

}  // namespace

std::map<std::string, Extent> indexZip(File& file) {
    return ZipReader(file).index();
}

}  // namespace cohort
