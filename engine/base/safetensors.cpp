#include "base/safetensors.h"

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
constexpr const char* kFetchAgain = "download or copy the file again";

std::string_view storedName(at::ScalarType type) {
    for (const auto& stored : kStoredTypes) {
        if (stored.type == type) return stored.name;
    }
    throw std::logic_error(concat("safetensors cannot hold ", type));
}

bool fillsExactly(const std::vector<int64_t>& shape, int64_t elementBytes, int64_t bytes) {
    int64_t product = elementBytes;
    for (const int64_t size : shape) {
        if (size < 0 || __builtin_mul_overflow(product, size, &product)) return false;
    }
    return product == bytes;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : file_(path, File::Mode::Read) {
    const std::string where = path.string();
    const int64_t size = file_.size();
    const auto cutOff = [&](int64_t needed) {
        return badInput(where, concat("the file is cut off: it has ", size, " bytes and needs ", needed), kFetchAgain);
    };

    uint64_t headerSize = 0;
    if (file_.read(&headerSize, sizeof headerSize) < sizeof headerSize) throw cutOff(sizeof headerSize);
    if (headerSize > kLongestHeader) {
        throw badInput(where, "not a safetensors file", concat(kFetchAgain, " (in a git clone, run git lfs pull)"));
    }
    dataStart_ = static_cast<int64_t>(sizeof headerSize + headerSize);
    if (dataStart_ > size) throw cutOff(dataStart_);
    std::string text(headerSize, '\0');
    file_.read(text.data(), text.size());

    const Json header = parseJson(text, where, kFetchAgain);
    int64_t dataSize = 0;
    for (const auto& item : header.items()) {
        if (item.key() == "__metadata__") continue;
        const auto damaged = [&] {
            return badInput(where, "the header's entry for " + inQuotes(item.key()) + " is damaged", kFetchAgain);
        };
        Entry& entry = entries_[item.key()];
        try {
            const Json& offsets = item.value().at("data_offsets");
            entry = {item.value().at("dtype"), item.value().at("shape"), offsets.at(0), offsets.at(1)};
        } catch (const Json::exception&) {
            throw damaged();
        }
        if (entry.begin < 0 || entry.end < entry.begin || entry.end > INT64_MAX - dataStart_) throw damaged();
        dataSize = std::max(dataSize, entry.end);
    }
    if (dataStart_ + dataSize > size) throw cutOff(dataStart_ + dataSize);
}

std::vector<std::string> SafetensorsFile::names() const {
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& entry : entries_) names.push_back(entry.first);
    return names;
}

Tensor SafetensorsFile::read(const std::string& name) {
    const std::string where = path().string() + ": " + name;
    const auto found = entries_.find(name);
    if (found == entries_.end()) throw badInput(where, "no such tensor", kFetchAgain);
    const Entry& entry = found->second;
    const at::ScalarType type = findNamed(kStoredTypes, entry.type, where).type;
    if (!fillsExactly(entry.shape, static_cast<int64_t>(c10::elementSize(type)), entry.end - entry.begin)) {
        throw badInput(where, "its shape does not match its size", kFetchAgain);
    }
    Tensor tensor = at::empty(entry.shape, type);
    file_.seek(dataStart_ + entry.begin);
    if (file_.read(tensor.data_ptr(), tensor.nbytes()) < tensor.nbytes()) {
        throw badInput(where, "the file is cut off", kFetchAgain);
    }
    return tensor;
}

Tensor SafetensorsFile::read(const std::string& name, at::IntArrayRef shape) {
    Tensor tensor = read(name);
    if (tensor.sizes() != shape) {
        throw badInput(path().string() + ": " + name, concat("expected shape ", shape, ", got ", tensor.sizes()),
                       "check that the file and the configuration belong to the same model");
    }
    return tensor;
}

void writeSafetensors(const std::filesystem::path& path, const NamedTensors& tensors) {
    // Wide elements first keeps every tensor aligned for readers that map the file.
    std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
    std::stable_sort(ordered.begin(), ordered.end(),
                     [](const auto& a, const auto& b) { return a.second.element_size() > b.second.element_size(); });

    Json header = {{"__metadata__", {{"format", "pt"}}}};
    size_t offset = 0;
    for (const auto& [name, tensor] : ordered) {
        header[name] = {{"dtype", storedName(tensor.scalar_type())},
                        {"shape", tensor.sizes().vec()},
                        {"data_offsets", {offset, offset + tensor.nbytes()}}};
        offset += tensor.nbytes();
    }
    std::string text = dumpJson(header);
    text.resize((text.size() + 7) / 8 * 8, ' ');

    File file(path, File::Mode::Replace);
    const uint64_t headerSize = text.size();
    file.write({reinterpret_cast<const char*>(&headerSize), sizeof headerSize});
    file.write(text);
    for (const auto& named : ordered) {
        const Tensor host = named.second.to(at::kCPU).contiguous();
        file.write({static_cast<const char*>(host.const_data_ptr()), host.nbytes()});
    }
    file.sync();
}

}  // namespace cohort
