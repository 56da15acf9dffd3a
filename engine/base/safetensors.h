#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/tensor_file.h"

namespace cohort {

using NamedTensors = std::map<std::string, Tensor>;

/// A safetensors file. The header is checked on opening.
class SafetensorsFile : public TensorFile {
public:
    explicit SafetensorsFile(const std::filesystem::path& path);
};

/// Writes and syncs the file. Equal tensors give equal bytes, whatever their device or strides.
void writeSafetensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace cohort
