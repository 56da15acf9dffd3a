#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>

namespace cohort {

/// Calls `visit` for each index in [begin, end), on up to `threads` threads. If several calls throw, the exception for
/// the lowest index is rethrown, so the error does not depend on the thread count. A thread takes `block` indices at a
/// time.
void forEachIndex(int64_t begin, int64_t end, int threads, const std::stop_token& stop,
                  const std::function<void(int64_t)>& visit, int64_t block = 512);

}  // namespace cohort
