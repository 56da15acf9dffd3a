#include "core/train/episode_metrics.h"

#include <map>

namespace cohort {

Metrics episodeMetrics(std::span<const Group> groups) {
    struct Counts {
        double calls = 0;
        double failures = 0;
    };
    std::map<std::string, Counts> byPrefix;
    double episodes = 0;
    double turns = 0;
    double failed = 0;
    for (const Group& group : groups) {
        // A name that the model made up counts only towards the total.
        for (const std::string& tool : group.tools) byPrefix.insert({{"tools/", {}}, {"tools/" + tool + '/', {}}});
        for (const Sample& sample : group.samples) {
            if (!sample.episode) continue;
            ++episodes;
            turns += static_cast<double>(sample.episode->turnRewards.size());
            failed += sample.episode->error ? 1 : 0;
            for (const Json& message : sample.episode->messages) {
                if (message.value("role", "") != "tool") continue;
                const std::string name = message.value("name", "");
                const auto count = [&](Counts& counts) {
                    ++counts.calls;
                    counts.failures += message.contains("error") ? 1 : 0;
                };
                count(byPrefix["tools/"]);
                if (std::ranges::count(group.tools, name) > 0) count(byPrefix["tools/" + name + '/']);
            }
        }
    }
    if (episodes == 0) return {};
    Metrics metrics{{"episodes/mean_turns", turns / episodes}, {"episodes/failed", failed}};
    for (const auto& [prefix, counts] : byPrefix) {
        metrics[prefix + "call_frequency"] = counts.calls / episodes;
        metrics[prefix + "failure_frequency"] = counts.failures / std::max(counts.calls, 1.0);
    }
    return metrics;
}

}  // namespace cohort
