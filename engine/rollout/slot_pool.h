#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/attention.h"

namespace cohort {

/// Hands out stretches of a cache's slots, always the first that is long enough, so that no key is ever moved.
class SlotPool {
public:
    explicit SlotPool(int64_t slots) : free_{{0, slots}} {}

    std::optional<Slots> take(int64_t count) {
        const auto found = std::ranges::find_if(free_, [&](Slots slots) { return slots.count >= count; });
        if (found == free_.end()) return std::nullopt;
        const Slots taken{found->first, count};
        *found = {taken.end(), found->count - count};
        if (found->count == 0) free_.erase(found);
        return taken;
    }

    void giveBack(Slots slots) {
        auto place = free_.insert(std::ranges::upper_bound(free_, slots.first, {}, &Slots::first), slots);
        if (place != free_.begin() && std::prev(place)->end() == place->first) --place;
        while (std::next(place) != free_.end() && place->end() == std::next(place)->first) {
            place->count += std::next(place)->count;
            free_.erase(std::next(place));
        }
    }

private:
    std::vector<Slots> free_;  ///< In order, and none touches the next.
};

}  // namespace cohort
