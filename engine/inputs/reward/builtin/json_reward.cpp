#include "core/base/error.h"
#include "inputs/reward/builtin/json_reply.h"
#include "inputs/reward/reward_types.h"

namespace cohort {
namespace {

class JsonReward : public SimpleReward {
public:
    explicit JsonReward(const RewardSettings& settings) : keys_(settings.requiredKeys), unwrap_(settings.unwrap) {}

private:
    Score scoreOne(const Completion& completion) const override {
        const std::string reply = completion.reply();
        const std::string_view text = unwrap_ ? unwrappedJson(reply) : reply;
        Json value;
        try {
            value = parseJsonReply(text);
        } catch (const Error& error) {
            return {0, error.what()};
        }
        for (const std::string& key : keys_) {
            if (!value.contains(key)) return {0, concat("a JSON ", value.type_name(), " without ", inQuotes(key))};
        }
        return {1, concat("a valid JSON ", value.type_name())};
    }

    std::vector<std::string> keys_;
    bool unwrap_;
};

}  // namespace

std::unique_ptr<Reward> makeJsonReward(const RewardSettings& settings, RewardHost& /*host*/,
                                       const std::stop_token& /*stop*/) {
    return std::make_unique<JsonReward>(settings);
}

}  // namespace cohort
