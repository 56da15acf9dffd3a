#pragma once

#include <map>
#include <span>

#include "core/rollout/episodes.h"

namespace cohort {

/// Responds to each turn as a rollout file says that the environment did. Throws an Error of kind Differs if a turn is
/// not the recorded one.
class RecordedEpisodes : public Episodes {
public:
    /// Gives each group its recorded prompt. `recorded` must outlive it.
    RecordedEpisodes(std::span<Group> groups, std::span<const Group> recorded, int64_t capacity);

    int64_t capacity() const override { return capacity_; }
    void submit(size_t group, size_t index, const Sample& sample) override;
    Response wait(size_t group, size_t index) override { return responses_.extract({group, index}).mapped(); }

private:
    std::span<const Group> recorded_;
    int64_t capacity_;
    std::map<std::pair<size_t, size_t>, Response> responses_;
};

}  // namespace cohort
