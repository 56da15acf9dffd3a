#include "system/memory.h"

#include <malloc.h>
#include <sys/resource.h>

namespace cohort {

void keepFreedMemory() {
    ::mallopt(M_ARENA_MAX, 1);
    ::mallopt(M_MMAP_MAX, 0);
    ::mallopt(M_TRIM_THRESHOLD, -1);
}

void releaseFreedMemory() {
    ::malloc_trim(0);
}

int64_t peakMemoryBytes() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

}  // namespace cohort
