#pragma once

#include <limits>

#include "core/rollout/group.h"

namespace cohort {

/// The environment's side of one rollout's samples. Groups have the indices that they have in the sampler's call.
class Episodes {
public:
    struct Response {
        Tokens appended;                ///< They must leave room for at least one more token.
        std::optional<EpisodeLog> log;  ///< Set if the episode has ended instead.
    };

    virtual ~Episodes() = default;

    /// The most samples that may be under way at once.
    virtual int64_t capacity() const { return std::numeric_limits<int32_t>::max(); }

    /// Starts to respond to the turn that ends `sample`, and returns at once.
    virtual void submit(size_t group, size_t index, const Sample& sample) = 0;

    /// Waits for the response to the turn that was submitted.
    virtual Response wait(size_t group, size_t index) = 0;
};

}  // namespace cohort
