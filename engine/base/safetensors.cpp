#include "base/safetensors.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/named.h"

namespace cohort {
namespace {

struct StoredType {
    std::string_view name;
    at::ScalarType type;
};

constexpr std::array kStoredTypes{
    StoredType{"F64", at::kDouble}, StoredType{"F32", at::kFloat}, StoredType{"BF16", at::kBFloat16},
    StoredType{"F16", at::kHalf},   StoredType{"I64", at::kLong},  StoredType{"I32", at::kInt},
    StoredType{"I8", at::kChar},    StoredType{"U8", at::kByte},   StoredType{"BOOL", at::kBool},
};

/// The format's own limit.
constexpr uint64_t kLongestHeader = 100'000'000;

std::string_view storedName(at::ScalarType type) {
    for (const auto& stored : kStoredTypes) {
        if (stored.type == type) return stored.name;
    }
    throw std::logic_error(concat("safetensors cannot hold ", type));
}

/// A tensor as the header has it.
struct HeaderEntry {
    std::string type;
    std::vector<int64_t> shape;
    int64_t begin = 0;
    int64_t end = 0;

    TensorInfo check(const std::string& where) const {
        const at::ScalarType known = findNamed(kStoredTypes, type, where).type;
        if (checkedProduct(shape, static_cast<int64_t>(c10::elementSize(known))) != end - begin) {
            throw badInput(where, "its shape does not match its size", kFetchAgain);
        }
        return {known, shape};
    }
};

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : TensorFile(path) {
    const std::string where = path.string();
    const int64_t size = file().size();
    const auto cutOff = [&](int64_t needed) {
        return badInput(where, concat("the file is cut off: it has ", size, " bytes and needs ", needed), kFetchAgain);
    };

    uint64_t headerSize = 0;
    if (file().read(&headerSize, sizeof headerSize) < sizeof headerSize) throw cutOff(sizeof headerSize);
    if (headerSize > kLongestHeader) {
        throw badInput(where, "not a safetensors file", concat(kFetchAgain, " (in a git clone, run git lfs pull)"));
    }
    const auto dataStart = static_cast<int64_t>(sizeof headerSize + headerSize);
    if (dataStart > size) throw cutOff(dataStart);
    std::string text(headerSize, '\0');
    file().read(text.data(), text.size());

    const Json header = parseJson(text, where, kFetchAgain);
    int64_t dataSize = 0;
    for (const auto& item : header.items()) {
        if (item.key() == "__metadata__") continue;
        const auto damaged = [&] {
            return badInput(where, "the header's entry for " + inQuotes(item.key()) + " is damaged", kFetchAgain);
        };
        HeaderEntry entry;
        try {
            const Json& offsets = item.value().at("data_offsets");
            entry = {item.value().at("dtype"), item.value().at("shape"), offsets.at(0), offsets.at(1)};
        } catch (const Json::exception&) {
            throw damaged();
        }
        if (entry.begin < 0 || entry.end < entry.begin || entry.end > INT64_MAX - dataStart) throw damaged();
        dataSize = std::max(dataSize, entry.end);
        try {
            add(item.key(), {entry.check(placeOf(item.key())), dataStart + entry.begin});
        } catch (const Error& error) {
            add(item.key(), {.fault = error});
        }
    }
    if (dataStart + dataSize > size) throw cutOff(dataStart + dataSize);
}

void writeSafetensors(const std::filesystem::path& path, const NamedTensors& tensors) {
    std::vector<PendingTensor> ordered;
    for (const auto& named : tensors) {
        const Tensor& tensor = named.second;
        ordered.push_back({named.first, tensor.scalar_type(), tensor.sizes().vec(), [&tensor] { return tensor; }});
    }
    sortForFile(ordered);
    writePendingTensors(path, ordered);
}

void sortForFile(std::vector<PendingTensor>& tensors) {
    // Wide elements first keeps every tensor aligned for readers that map the file.
    std::sort(tensors.begin(), tensors.end(), [](const PendingTensor& a, const PendingTensor& b) {
        const size_t first = c10::elementSize(a.type);
        const size_t second = c10::elementSize(b.type);
        return first != second ? first > second : a.name < b.name;
    });
}

int64_t PendingTensor::bytes() const {
    return c10::multiply_integers(shape) * static_cast<int64_t>(c10::elementSize(type));
}

void writePendingTensors(const std::filesystem::path& path, const std::vector<PendingTensor>& tensors) {
    Json header = {{"__metadata__", {{"format", "pt"}}}};
    int64_t offset = 0;
    for (const PendingTensor& tensor : tensors) {
        header[tensor.name] = {{"dtype", storedName(tensor.type)},
                               {"shape", tensor.shape},
                               {"data_offsets", {offset, offset + tensor.bytes()}}};
        offset += tensor.bytes();
    }
    std::string text = dumpJson(header);
    text.resize((text.size() + 7) / 8 * 8, ' ');

    File file(path, File::Mode::Replace);
    const uint64_t headerSize = text.size();
    file.write({reinterpret_cast<const char*>(&headerSize), sizeof headerSize});
    file.write(text);
    for (const PendingTensor& tensor : tensors) {
        const Tensor host = tensor.values().to(at::kCPU, tensor.type).contiguous();
        file.write({static_cast<const char*>(host.const_data_ptr()), host.nbytes()});
    }
    file.sync();
}

}  // namespace cohort
