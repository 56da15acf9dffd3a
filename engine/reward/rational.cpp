#include "reward/rational.h"

namespace cohort {
namespace {

/// Long multiplication. The result may start with a zero.
std::string productOf(std::string_view a, std::string_view b) {
    std::string product(a.size() + b.size(), '0');
    for (size_t i = a.size(); i-- > 0;) {
        int carry = 0;
        for (size_t j = b.size(); j-- > 0;) {
            const int sum = (product[i + j + 1] - '0') + (a[i] - '0') * (b[j] - '0') + carry;
            product[i + j + 1] = static_cast<char>('0' + sum % 10);
            carry = sum / 10;
        }
        product[i] = static_cast<char>('0' + carry);
    }
    return product;
}

}  // namespace

Rational::Rational(std::string_view digits, int64_t exponent) {
    const size_t first = digits.find_first_not_of('0');
    if (first == std::string_view::npos) return;
    const size_t end = digits.find_last_not_of('0') + 1;
    numerator_ = digits.substr(first, end - first);
    exponent_ = exponent + static_cast<int64_t>(digits.size() - end);
}

Rational Rational::operator-() const {
    Rational result = *this;
    result.negative_ = !negative_;
    return result;
}

std::optional<Rational> Rational::dividedBy(const Rational& divisor) const {
    if (divisor.numerator_.empty()) return std::nullopt;
    const Rational below(productOf(denominator_, divisor.numerator_), divisor.exponent_);
    Rational result(productOf(numerator_, divisor.denominator_), exponent_ - below.exponent_);
    result.denominator_ = below.numerator_;
    result.negative_ = negative_ != divisor.negative_;
    return result;
}

bool Rational::operator==(const Rational& other) const {
    const Rational left(productOf(numerator_, other.denominator_), exponent_);
    const Rational right(productOf(other.numerator_, denominator_), other.exponent_);
    if (left.numerator_ != right.numerator_) return false;
    return left.numerator_.empty() || (left.exponent_ == right.exponent_ && negative_ == other.negative_);
}

}  // namespace cohort
