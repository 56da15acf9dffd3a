#include "inputs/environment/replies.h"

#include <chrono>

namespace cohort {

EnvironmentTimeout::EnvironmentTimeout(const std::string& action, double seconds)
    : Error(Kind::Failed, kEnvironmentSection, concat(action, " timed out after ", formatNumber(seconds), " s"),
            "look for a hang, or raise environment.timeout") {}

Json awaitReply(std::future<Json> reply, const std::string& action, double seconds, const std::stop_token& stop) {
    const auto began = std::chrono::steady_clock::now();
    while (reply.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        throwIfStopped(stop);
        if (std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() > seconds)
            throw EnvironmentTimeout(action, seconds);
    }
    noteProgress();
    return reply.get();
}

Error oversizedReply(const std::string& sender) {
    return failure(kEnvironmentSection, concat(sender, " sent a reply of more than ", kMaxReplyBytes >> 20U, " MiB"),
                   "make it return less text");
}

}  // namespace cohort
