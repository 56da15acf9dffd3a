#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/tensors.h"

namespace cohort {

using NamedTensors = std::map<std::string, Tensor>;

/// A safetensors file. The header is checked on opening; tensors are read one at a time.
class SafetensorsFile {
public:
    explicit SafetensorsFile(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return file_.path(); }
    std::vector<std::string> names() const;
    bool contains(const std::string& name) const { return entries_.contains(name); }

    Tensor read(const std::string& name);

    /// As read(), but any other shape is bad input.
    Tensor read(const std::string& name, at::IntArrayRef shape);

private:
    struct Entry {
        std::string type;
        std::vector<int64_t> shape;
        int64_t begin = 0;
        int64_t end = 0;
    };

    File file_;
    int64_t dataStart_ = 0;
    std::map<std::string, Entry> entries_;
};

/// Writes and syncs the file. Equal tensors give equal bytes, whatever their device or strides.
void writeSafetensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace cohort
