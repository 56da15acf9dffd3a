#pragma once

#include <cstdint>
#include <numeric>
#include <string_view>
#include <vector>

namespace cohort {

/// What a random stream is used for. Every run's results depend on these values: add new ones, but never renumber.
enum class Purpose : uint64_t {
    Sampling = 1,
    Shuffle = 2,
    Adapter = 3,
    Weights = 4,
    Task = 5,
    Reward = 6,
    Episode = 7
};

/// A counter-based random stream. Each number depends only on the key and the index, never on earlier numbers:
/// `RandomKey(seed, Purpose::Sampling).with(step).with(prompt).with(sample).uniform(position)`.
class RandomKey {
public:
    RandomKey() = default;
    RandomKey(uint64_t seed, Purpose purpose) : state_(RandomKey(mix(seed)).bits(static_cast<uint64_t>(purpose))) {}

    RandomKey with(uint64_t part) const { return RandomKey(mix(bits(part))); }

    RandomKey with(std::string_view name) const {
        RandomKey key = *this;
        for (const char c : name) key = key.with(uint64_t{static_cast<unsigned char>(c)});
        return key;
    }

    /// Element `index` of the SplitMix64 sequence that starts at this key.
    uint64_t bits(uint64_t index) const { return mix(state_ + (index + 1) * 0x9E3779B97F4A7C15ULL); }

    /// A uniform number in [0, 1).
    double uniform(uint64_t index) const { return static_cast<double>(bits(index) >> 11U) * 0x1p-53; }

    /// A uniform integer in [0, bound).
    int64_t below(uint64_t index, int64_t bound) const {
        return static_cast<int64_t>(bits(index) % static_cast<uint64_t>(bound));
    }

    std::vector<int64_t> permutation(int64_t count) const {
        std::vector<int64_t> order(count);
        std::iota(order.begin(), order.end(), 0);
        for (int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[below(i, i + 1)]);
        return order;
    }

private:
    explicit RandomKey(uint64_t state) : state_(state) {}

    static uint64_t mix(uint64_t x) {
        x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
        x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
        return x ^ (x >> 31U);
    }

    uint64_t state_ = 0;
};

}  // namespace cohort
