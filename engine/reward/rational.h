#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cohort {

/// An exact number of any length: ± numerator / denominator × 10^exponent.
class Rational {
public:
    /// `digits` × 10^`exponent`, where `digits` holds 0 to 9 alone.
    Rational(std::string_view digits, int64_t exponent);

    Rational operator-() const;

    /// Empty if `divisor` is zero.
    std::optional<Rational> dividedBy(const Rational& divisor) const;

    bool operator==(const Rational& other) const;

private:
    bool negative_ = false;
    std::string numerator_;  ///< Digits with no zero at either end. Empty is zero.
    std::string denominator_ = "1";
    int64_t exponent_ = 0;
};

}  // namespace cohort
