#pragma once

#include <cstring>
#include <exception>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/base/json.h"
#include "core/distributed/collective_backend.h"

namespace cohort {

/// One rank's view of a run's workers. The default is a single process. The backend must outlive every copy.
///
/// A failure on one rank fails them all. The failing rank reports its error in its next allGatherObject, which matches
/// whichever one the others are waiting in, and all ranks then throw the same exception. They can therefore stop, save
/// or retry in sync.
class ProcessGroup {
public:
    ProcessGroup() = default;
    explicit ProcessGroup(CollectiveBackend& backend) : backend_(&backend) {}

    int rank() const { return isSingleProcess() ? 0 : backend_->rank(); }
    int worldSize() const { return isSingleProcess() ? 1 : backend_->worldSize(); }
    bool isSingleProcess() const { return backend_ == nullptr; }
    bool isRankZero() const { return rank() == 0; }

    /// For tensor collectives. They cannot report a failure, so call each one right after an allGatherObject.
    CollectiveBackend& backend() const { return *backend_; }

    /// The [begin, end) range of `count` items that belongs to this rank. Sizes differ by at most one, and rank 0,
    /// which has other duties, gets a smaller one.
    std::pair<int64_t, int64_t> sliceForRank(int64_t count) const { return slice(count, rank(), worldSize()); }
    static std::pair<int64_t, int64_t> slice(int64_t count, int rank, int worldSize) {
        return {count * rank / worldSize, count * (rank + 1) / worldSize};
    }

    template <typename Item>
    std::span<Item> sliceForRank(std::span<Item> all) const {
        const auto [first, end] = sliceForRank(std::ssize(all));
        return all.subspan(first, end - first);
    }

    /// Returns every rank's message, in rank order.
    std::vector<Json> allGatherObject(Json message) const;
    /// Returns rank 0's message on every rank.
    Json broadcastObject(Json message) const {
        return std::move(allGatherObject(isRankZero() ? std::move(message) : Json()).front());
    }

    /// Returns every rank's values, concatenated in rank order.
    std::vector<float> allGatherConcat(std::vector<float> values) const;

    /// Returns once `work` has succeeded on every worker. If it throws on any, this throws on all.
    void runSynchronized(const std::function<void()>& work) const;

    /// For work that other ranks wait on, or that cannot be undone. If it throws, the whole group is aborted.
    void runOrAbort(const std::function<void()>& work) const;

private:
    std::vector<Json> allGatherOrThrow(Json message, const std::exception_ptr& exception) const;

    CollectiveBackend* backend_ = nullptr;
};

/// Packs numbers into a binary message.
template <typename Number>
Json packed(const std::vector<Number>& values) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
    return Json::binary(std::vector<uint8_t>(bytes, bytes + values.size() * sizeof(Number)));
}

template <typename Number>
std::vector<Number> unpacked(const Json& message) {
    const auto& bytes = message.get_binary();
    std::vector<Number> values(bytes.size() / sizeof(Number));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(Number));
    return values;
}

}  // namespace cohort
