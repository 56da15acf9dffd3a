#include "kernels/cpu/dispatch.h"

namespace cohort::cpu {
namespace {

const Routines*& routinesInUse() {
    static const Routines* inUse = supportedRoutines().front();
    return inUse;
}

}  // namespace

std::vector<const Routines*> supportedRoutines() {
    std::vector<const Routines*> supported;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
        supported.push_back(&kAvx512);
        // On AMD's cores a bf16 dot product does twice the work of a multiply-add in the same time. On Intel's it does
        // no more.
        const bool faster = __builtin_cpu_is("amd");
        if (__builtin_cpu_supports("avx512bf16"))
            supported.insert(faster ? supported.begin() : supported.end(), &kAvx512Bf16);
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) supported.push_back(&kAvx2);
#endif
    supported.push_back(&kPortable);
    return supported;
}

const Routines& routines() {
    return *routinesInUse();
}

void useRoutines(const Routines& chosen) {
    routinesInUse() = &chosen;
}

}  // namespace cohort::cpu
