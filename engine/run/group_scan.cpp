#include "run/group_scan.h"

#include <charconv>
#include <limits>

#include "base/error.h"
#include "base/files.h"

namespace cohort {
namespace {

/// Reads the lines that groupLines writes, with their keys in its order, and builds no JSON value on the way.
class GroupLineScanner {
public:
    struct Unusual : std::exception {};

    GroupLineScanner(RecordedGroups& recorded, PerToken values) : recorded_(recorded), values_(values) {}

    /// Throws Unusual at anything else.
    void add(std::string_view line) {
        rest_ = line;
        Group& group = recorded_.groups.emplace_back();
        group.row = after(R"({"row":)").number<int64_t>();
        group.prompt = after(R"(,"prompt":)").text();
        group.promptTokens = after(R"(,"prompt_tokens":)").numbers<TokenId>();
        group.dropped = take(R"(,"dropped":true)");
        after(R"(,"samples":[)");
        do {
            readSample(group.samples.emplace_back());
        } while (take(","));
        if (rest_ != "]}") throw Unusual();
    }

private:
    void readSample(Sample& sample) {
        sample.text = after(R"({"text":)").text();
        sample.tokens = after(R"(,"tokens":)").numbers<TokenId>();
        sample.logprobs = after(R"(,"logprobs":)").tokenValues();
        sample.entropy = after(R"(,"entropy":)").tokenValues();
        if (take(R"(,"kl":)")) sample.kl = tokenValues();
        sample.finish = after(R"(,"finish_reason":)").text() == "stop" ? FinishReason::Stop : FinishReason::Length;
        readScores(sample.scores);
        sample.reward = after(R"(,"reward":)").numberIfAny();
        sample.advantage = after(R"(,"advantage":)").number<double>();
        if (take(R"(,"errors":{)")) {
            do {
                sample.scores[placeOfReward()].failed = true;
                text();
            } while (take(","));
            after("}");
        }
        if (take(R"(,"right":)")) {
            const bool right = take("true");
            if (!right) after("false");
            sample.scores.front().right = right;
            sample.scores.front().answer = after(R"(,"answer":)").text();
        }
        after("}");
    }

    void readScores(std::vector<Score>& scores) {
        std::vector<std::string>& names = recorded_.rewardNames;
        const bool first = names.empty();
        after(R"(,"rewards":{)");
        do {
            if (first) {
                names.push_back(text());
                after(":");
            } else if (placeOfReward() != scores.size()) {
                throw Unusual();
            }
            scores.push_back({.value = numberIfAny()});
        } while (take(","));
        if (scores.size() != names.size()) throw Unusual();
        for (size_t i = 0; i < scores.size(); ++i) {
            if (after(i == 0 ? R"(},"reasons":{)" : ",").placeOfReward() != i) throw Unusual();
            scores[i].reason = text();
        }
        after("}");
    }

    size_t placeOfReward() {
        const std::vector<std::string>& names = recorded_.rewardNames;
        const auto found = std::find(names.begin(), names.end(), text());
        if (found == names.end()) throw Unusual();
        after(":");
        return found - names.begin();
    }

    bool take(std::string_view wanted) {
        const bool found = rest_.starts_with(wanted);
        if (found) rest_.remove_prefix(wanted.size());
        return found;
    }

    GroupLineScanner& after(std::string_view wanted) {
        if (!take(wanted)) throw Unusual();
        return *this;
    }

    std::string text() {
        constexpr std::string_view kEscapes = "\"\\/bfnrt";
        constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
        std::string result;
        for (after("\"");;) {
            const auto* end = std::find_if(rest_.begin(), rest_.end(), [](char c) { return c == '"' || c == '\\'; });
            result.append(rest_.begin(), end);
            rest_.remove_prefix(end - rest_.begin());
            if (take("\"")) return result;
            after("\\");
            unsigned char control = 0;
            if (take("u00") && rest_.size() >= 2) {
                const char* digitsEnd = std::from_chars(rest_.data(), rest_.data() + 2, control, 16).ptr;
                if (digitsEnd != rest_.data() + 2 || control >= 0x80) throw Unusual();
                result += static_cast<char>(control);
                rest_.remove_prefix(2);
                continue;
            }
            const size_t which = rest_.empty() ? std::string_view::npos : kEscapes.find(rest_.front());
            if (which == std::string_view::npos) throw Unusual();
            result += kEscaped[which];
            rest_.remove_prefix(1);
        }
    }

    template <typename Number>
    Number number() {
        if (std::is_floating_point_v<Number> && take("null")) return std::numeric_limits<Number>::quiet_NaN();
        Number value{};
        const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
        if (error != std::errc()) throw Unusual();
        rest_.remove_prefix(end - rest_.data());
        return value;
    }

    std::optional<double> numberIfAny() { return take("null") ? std::nullopt : std::optional(number<double>()); }

    template <typename Number>
    std::vector<Number> numbers() {
        std::vector<Number> list;
        if (after("[").take("]")) return list;
        do {
            list.push_back(number<Number>());
        } while (take(","));
        after("]");
        return list;
    }

    std::vector<float> tokenValues() {
        if (values_ == PerToken::Read) return numbers<float>();
        after("[");
        rest_.remove_prefix(std::min(rest_.find(']'), rest_.size()));
        after("]");
        return {};
    }

    RecordedGroups& recorded_;
    PerToken values_;
    std::string_view rest_;
};

}  // namespace

RecordedGroups scanGroups(const std::filesystem::path& file, PerToken values, const std::stop_token& stop) {
    constexpr int64_t kBlockBytes = 1 << 20;
    try {
        RecordedGroups recorded;
        GroupLineScanner scanner(recorded, values);
        File input(file, File::Mode::Read);
        const int64_t size = input.size();
        std::string held;
        for (int64_t offset = 0; offset < size; offset += kBlockBytes) {
            throwIfStopped(stop);
            const size_t searched = held.size();
            held += input.readAt(offset, std::min(kBlockBytes, size - offset));
            size_t begin = 0;
            for (size_t end = held.find('\n', searched); end != std::string::npos; end = held.find('\n', begin)) {
                scanner.add(std::string_view(held).substr(begin, end - begin));
                begin = end + 1;
            }
            held.erase(0, begin);
        }
        if (!held.empty()) scanner.add(held);
        return recorded;
    } catch (const GroupLineScanner::Unusual&) {
        // Another program has rewritten the file, or it is damaged. The full parser knows which.
    }
    RecordedGroups recorded = readGroups(file);
    if (values == PerToken::Read) return recorded;
    for (Group& group : recorded.groups) {
        for (Sample& sample : group.samples) sample.logprobs = sample.entropy = sample.kl = {};
    }
    return recorded;
}

}  // namespace cohort
