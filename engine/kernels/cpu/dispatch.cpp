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
