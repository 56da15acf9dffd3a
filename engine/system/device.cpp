#include "system/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "base/error.h"

namespace cohort {
namespace {

std::string processorName() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        if (line.starts_with("model name")) return std::string(trimmed(line.substr(line.find(':') + 1)));
    }
    return "CPU";
}

/// Asks the driver itself, which needs no CUDA headers. LibTorch has loaded it, or there would be no GPU to ask about.
DeviceChoice describeGpu(int index) {
    DeviceChoice choice{c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(index)), "GPU"};
    void* driver = ::dlopen("libcuda.so.1", RTLD_NOW);
    if (driver == nullptr) return choice;
    const auto call = [&](const char* name, auto... arguments) {
        const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(::dlsym(driver, name));
        return function != nullptr && function(arguments...) == 0;
    };
    constexpr int kComputeCapabilityMajor = 75;
    constexpr int kFirstMajorWithBf16 = 8;
    int handle = 0;
    int major = 0;
    std::array<char, 256> name{};
    if (call("cuInit", 0U) && call("cuDeviceGet", &handle, index)) {
        if (call("cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, handle)) choice.name = name.data();
        choice.fastBf16 =
            call("cuDeviceGetAttribute", &major, kComputeCapabilityMajor, handle) && major >= kFirstMajorWithBf16;
        choice.fastFp16 = major >= 7;
        size_t bytes = 0;
        if (call("cuDeviceTotalMem_v2", &bytes, handle)) choice.totalMemory = static_cast<int64_t>(bytes);
    }
    ::dlclose(driver);
    return choice;
}

}  // namespace

DeviceChoice chooseDevice(const std::string& setting) {
    const int gpus = setting == "cpu" ? 0 : at::detail::getCUDAHooks().deviceCount();
    if (setting == "cpu" || (setting == "auto" && gpus == 0)) return {c10::kCPU, processorName()};
    if (gpus == 0) {
        throw badInput(
            "run.device", inQuotes(setting) + " needs a GPU, and CUDA finds none",
            "check the NVIDIA driver with nvidia-smi (CUDA 13 needs 580 or newer), or set run.device to cpu");
    }
    const size_t colon = setting.find(':');
    const int index = colon == std::string::npos ? 0 : std::stoi(setting.substr(colon + 1));
    if (index >= gpus) {
        std::vector<std::string> present;
        present.reserve(gpus);
        for (int i = 0; i < gpus; ++i) present.push_back(concat("cuda:", i, " (", describeGpu(i).name, ")"));
        throw badInput("run.device", "there is no " + setting, "use one of " + join(present));
    }
    return describeGpu(index);
}

int autoThreads() {
    // LibTorch counts physical cores and heeds OMP_NUM_THREADS, but not a container's quota.
    static const int cores = at::get_num_threads();
    int64_t quota = 0;
    int64_t period = 0;
    if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) || period <= 0) return cores;
    return static_cast<int>(std::clamp<int64_t>(quota / period, 1, cores));
}

void prepareDevice(c10::Device device, int threads) {
    autoThreads();  // Noted before it is overwritten.
    at::set_num_threads(threads);

    if (device.is_cuda()) {
        // cuBLAS repeats its results only with a workspace of fixed size.
        ::setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", /*replace=*/0);
        at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/false);
        at::globalContext().setDeterministicFillUninitializedMemory(false);
    }
}

}  // namespace cohort
