#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "system/device.h"

namespace cohort {

/// Whose kernels a device runs: `avx2` and the like, `cuda`, `libtorch` for a GPU without those, or `reference`.
std::string kernelsOn(c10::Device device);

/// What is wrong with each kernel that failed, by its name.
using KernelFaults = std::map<std::string, std::string>;

/// One kernel against its reference, in one `model.dtype`.
struct KernelCheck {
    std::string kernel;
    std::string dtype;
    double tolerance = 0;
    double error = 0;  ///< The largest difference, as a share of the reference's largest value.
    std::string problem;
    std::string whySkipped;

    /// `ok`, `failed` or `skipped`.
    std::string status() const;
};

/// Every fast kernel against its reference, and a graph against the calls that it replays.
struct SelfTest {
    enum class Length { Short, Full };

    DeviceChoice device;
    std::vector<KernelCheck> checks;
    /// Why it ended early: memory ran out, or a reference threw, as all do once a kernel has crashed a GPU's context.
    std::optional<std::string> interruption;

    /// The kernels in `known` are not run. No other thread may be computing on the device, which must be prepared.
    static SelfTest run(const DeviceChoice& device, Length length, const KernelFaults& known = {});

    KernelFaults faults() const;
    bool passed() const { return !interruption && faults().empty(); }
    std::string text() const;
    Json json() const;
};

/// From now on, exactly these give way to their references on the device.
void replaceFaultyKernels(c10::Device device, const KernelFaults& faults);

/// The names of those that do. None if COHORT_DISABLE hides them all, which kernelsOn() tells.
std::vector<std::string> replacedKernels(c10::Device device);

}  // namespace cohort
