#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "run/layout.h"

namespace cohort {

/// A run's checkpoints, as folders with checksums. What goes in them is the trainer's business.
class Checkpoints {
public:
    using Warn = std::function<void(std::string)>;

    explicit Checkpoints(RunLayout run) : run_(std::move(run)) {}

    /// `fill` writes into a folder aside, which is then summed, synced and renamed.
    void write(int64_t step, const std::function<void(const std::filesystem::path&)>& fill) const;

    /// The newest whole checkpoint at or before `step`. Each damaged one that it passes over gets a warning.
    std::optional<int64_t> newestWhole(int64_t step, const Warn& warn) const;

    /// Renames the checkpoints after `step` out of the way, with a warning. Nothing is deleted.
    void setAsideAfter(int64_t step, const Warn& warn) const;

    /// Keeps the newest `keep` (0: all), the best by held-out reward, and the pinned.
    void prune(int keep, const std::map<int64_t, double>& heldOutRewards) const;

    void setPinned(int64_t step, bool pinned) const;

private:
    RunLayout run_;
};

}  // namespace cohort
