#include "system/precision.h"

#include <array>

#include "base/named.h"

namespace cohort {
namespace {

struct Precision {
    std::string_view name;
    std::string_view inTransformers;
    c10::ScalarType type;
};

constexpr std::array kPrecisions{Precision{"bf16", "bfloat16", c10::kBFloat16},
                                 Precision{"fp16", "float16", c10::kHalf}, Precision{"fp32", "float32", c10::kFloat}};

}  // namespace

c10::ScalarType chooseDtype(const std::string& setting, const DeviceChoice& device, const ModelConfig& model) {
    if (setting != "auto") return findNamed(kPrecisions, setting, "model.dtype").type;
    if (!device.device.is_cpu()) {
        return device.fastBf16 ? c10::kBFloat16 : device.fastFp16 && !model.overflowsFp16 ? c10::kHalf : c10::kFloat;
    }
    for (const Precision& precision : kPrecisions) {
        if (precision.inTransformers == model.storedDtype()) return precision.type;
    }
    return c10::kFloat;
}

std::string dtypeName(c10::ScalarType type) {
    for (const Precision& precision : kPrecisions) {
        if (precision.type == type) return std::string(precision.name);
    }
    return c10::toString(type);
}

}  // namespace cohort
