#pragma once

#include <future>
#include <stop_token>

#include "core/base/error.h"
#include "core/base/json.h"

// Waiting for an environment's replies, and the errors that every type of environment reports alike.

namespace cohort {

/// The section of the settings that errors name.
inline constexpr const char* kEnvironmentSection = "environment";

/// The size limit of one reply, as JSON.
inline constexpr int64_t kMaxReplyBytes = int64_t{16} << 20U;

class EnvironmentTimeout : public Error {
public:
    EnvironmentTimeout(const std::string& action, double seconds);
};

/// Throws Stopped, an EnvironmentTimeout that names `action`, or the exception in `reply`.
Json awaitReply(std::future<Json> reply, const std::string& action, double seconds, const std::stop_token& stop);

Error oversizedReply(const std::string& sender);

/// Returns what `read` returns. A reply that lacks a key or has the wrong type becomes an Error that names `protocol`.
template <typename Read>
auto readingReplies(const char* protocol, Read read) {
    try {
        return read();
    } catch (const Json::exception& error) {
        throw failure(kEnvironmentSection, concat("a reply has an unexpected form (", error.what(), ")"),
                      concat("check that the server follows ", protocol));
    }
}

}  // namespace cohort
