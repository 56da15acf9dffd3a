#pragma once

#include <cstdint>

namespace cohort {

/// A step frees and takes the same large blocks again and again. This keeps them in the heap, where they cost no page
/// faults. Call it before starting the thread that trains.
void keepFreedMemory();

/// Hands what is kept back to the system.
void releaseFreedMemory();

/// The most that this process has held in RAM.
int64_t peakMemoryBytes();

}  // namespace cohort
