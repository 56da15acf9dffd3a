#include "system/kernel_vetting.h"

#include <torch/version.h>

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/switches.h"

namespace cohort {
namespace {

constexpr const char* kThisProgram = "/proc/self/exe";

/// Empty if the user has no cache folder.
std::filesystem::path verdictFile(const DeviceChoice& device) {
    const auto folderIn = [](const char* name) {
        const char* value = std::getenv(name);
        return std::filesystem::path(value == nullptr ? "" : value);
    };
    std::filesystem::path cache = folderIn("XDG_CACHE_HOME");
    if (!cache.is_absolute()) cache = folderIn("HOME") / ".cache";
    if (!cache.is_absolute()) return {};
    std::error_code unknown;
    const std::string identity = concat(device.name, ' ', device.gpu ? device.gpu->uuid : "", kernelsOn(device.device),
                                        std::filesystem::read_symlink(kThisProgram, unknown).string());
    return cache / "cohort/self-test" / (Hash().add(identity).hex() + ".json");
}

/// Changes with the program's file, LibTorch, and a GPU's driver.
std::string softwareOf(const DeviceChoice& device) {
    std::error_code unknown;
    return concat(std::filesystem::file_size(kThisProgram, unknown), ' ',
                  std::filesystem::last_write_time(kThisProgram, unknown).time_since_epoch().count(), ' ',
                  TORCH_VERSION, ' ', device.gpu ? surveyGpus().driverVersion : "");
}

struct KernelVerdict {
    KernelFaults faults;
    bool whole = false;  ///< Every other kernel has passed.

    /// A file that is missing, damaged or about other software says nothing.
    static KernelVerdict kept(const DeviceChoice& device) {
        try {
            const Json json = readJsonFile(verdictFile(device));
            if (json.at("software") == softwareOf(device)) return {json.at("failed"), json.at("whole")};
        } catch (const std::exception& error) {
            logVerbose("self-test", "no result is kept: ", error.what());
        }
        return {};
    }

    /// Where it cannot be kept, the test just runs again.
    void keep(const DeviceChoice& device) const {
        const std::filesystem::path file = verdictFile(device);
        if (file.empty()) return;
        try {
            createFolders(file.parent_path());
            writeJsonFile(
                file,
                {{"device", device.name}, {"software", softwareOf(device)}, {"whole", whole}, {"failed", faults}});
        } catch (const Error& error) {
            logVerbose("self-test", "the result cannot be kept: ", error.what());
        }
    }
};

}  // namespace

void vetKernels(const DeviceChoice& device) {
    if (isHidden(Capability::Kernels)) return;
    KernelVerdict verdict = KernelVerdict::kept(device);
    if (!verdict.whole) {
        const auto began = std::chrono::steady_clock::now();
        const SelfTest test = SelfTest::run(device, SelfTest::Length::Short, verdict.faults);
        logVerbose("self-test", test.checks.size(), " checks took ", timeSince(began));
        verdict.faults.merge(test.faults());
        verdict.whole = !test.interruption;
        verdict.keep(device);
        if (test.interruption) {
            throw failure(
                device.device.str(), "the kernels' self-test could not go on: " + *test.interruption,
                "start Cohort again, and it will leave out any kernel that failed; COHORT_DISABLE=kernels leaves out "
                "them all, and the test");
        }
    }
    replaceFaultyKernels(device.device, verdict.faults);
    for (const auto& [kernel, problem] : verdict.faults) {
        writeLog(LogLevel::Warning,
                 concat("the ", kernel, " kernel failed its self-test on ", device.name, " (", problem,
                        "), so the slower reference takes its place; cohort --no-gui probe "
                        "--self-test tests it again"));
    }
}

SelfTest testKernelsInFull(const DeviceChoice& device) {
    prepareDevice(device.device, autoThreads());
    SelfTest test = SelfTest::run(device, SelfTest::Length::Full);
    KernelVerdict verdict{test.faults(), !test.interruption};
    if (test.interruption) verdict.faults.merge(KernelVerdict::kept(device).faults);
    verdict.keep(device);
    return test;
}

}  // namespace cohort
