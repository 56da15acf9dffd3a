#include "run/records.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <sstream>

#include "base/error.h"
#include "base/files.h"

namespace cohort {
namespace {

struct TracedPart {
    const char* name;
    std::string StepTrace::*hash;
};

constexpr std::array kTracedParts{
    TracedPart{"prompts", &StepTrace::prompts},
    TracedPart{"tokens", &StepTrace::tokens},
    TracedPart{"rewards", &StepTrace::rewards},
    TracedPart{"weights", &StepTrace::weights},
};

Json sampleJson(const Sample& sample, const std::vector<std::string>& rewardNames) {
    Json json = {{"text", sample.text},
                 {"tokens", sample.tokens},
                 {"logprobs", shortestJson(sample.logprobs)},
                 {"entropy", shortestJson(sample.entropy)}};
    if (!sample.kl.empty()) json["kl"] = shortestJson(sample.kl);
    json["finish_reason"] = sample.finish == FinishReason::Stop ? "stop" : "length";
    json["rewards"] = scoresJson(sample.scores, rewardNames);
    for (size_t i = 0; i < rewardNames.size(); ++i) json["reasons"][rewardNames[i]] = sample.scores[i].reason;
    json["reward"] = numberOrNull(sample.reward);
    json["advantage"] = sample.advantage;
    if (sample.failed()) json["errors"] = errorsJson(sample.scores, rewardNames);
    if (const Score* verdict = sample.verdict()) {
        json["right"] = verdict->right == true;
        json["answer"] = verdict->answer;
    }
    return json;
}

/// JSON writes a number that is not finite as null.
std::vector<float> recordedFloats(const Json& list) {
    std::vector<float> values;
    for (const Json& value : list) {
        values.push_back(value.is_null() ? std::numeric_limits<float>::quiet_NaN() : value.get<float>());
    }
    return values;
}

Sample recordedSample(const Json& json, const std::vector<std::string>& rewardNames) {
    Sample sample;
    json.at("text").get_to(sample.text);
    json.at("tokens").get_to(sample.tokens);
    sample.logprobs = recordedFloats(json.at("logprobs"));
    sample.entropy = recordedFloats(json.at("entropy"));
    if (json.contains("kl")) sample.kl = recordedFloats(json.at("kl"));
    sample.finish = json.at("finish_reason") == "stop" ? FinishReason::Stop : FinishReason::Length;
    for (const std::string& name : rewardNames) {
        sample.scores.push_back({.value = optionalNumber(json.at("rewards").at(name)),
                                 .reason = json.at("reasons").at(name),
                                 .failed = json.contains("errors") && json.at("errors").contains(name)});
    }
    if (json.contains("right") && !sample.scores.empty()) {
        sample.scores.front().right = json.at("right").get<bool>();
        json.at("answer").get_to(sample.scores.front().answer);
    }
    sample.reward = optionalNumber(json.at("reward"));
    sample.advantage = optionalNumber(json.at("advantage")).value_or(std::numeric_limits<double>::quiet_NaN());
    return sample;
}

template <typename Record>
StepLines<Record> readStepLines(const std::filesystem::path& file, Record (*parse)(const Json&)) {
    StepLines<Record> lines;
    if (!std::filesystem::exists(file)) return lines;
    std::istringstream text(readFile(file));
    for (std::string line; std::getline(text, line);) {
        try {
            const Json json = parseJson(line, "", "");
            const auto step = json.at("step").get<int64_t>();
            const bool follows = step == lines.lastStep() + 1 || (step == 0 && lines.steps.empty());
            if (follows && !text.eof()) {
                lines.steps[step] = parse(json);
                continue;
            }
        } catch (const std::exception&) {
            // Reported below, like a line that is out of order.
        }
        lines.damage = concat(file.string(), ':', lines.steps.size() + 1);
        break;
    }
    return lines;
}

}  // namespace

Json shortestJson(const std::vector<float>& values) {
    Json list = Json::array();
    for (const float value : values) {
        std::array<char, 32> digits{};
        double shortest = 0;
        std::from_chars(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr, shortest);
        list.push_back(shortest);
    }
    return list;
}

Json scoresJson(const std::vector<Score>& scores, const std::vector<std::string>& rewardNames) {
    Json json = Json::object();
    for (size_t i = 0; i < rewardNames.size(); ++i) json[rewardNames[i]] = numberOrNull(scores.at(i).value);
    return json;
}

Json errorsJson(const std::vector<Score>& scores, const std::vector<std::string>& rewardNames) {
    Json json = Json::object();
    for (size_t i = 0; i < rewardNames.size(); ++i) {
        if (scores.at(i).failed) json[rewardNames[i]] = scores[i].reason;
    }
    return json;
}

std::string metricsLine(int64_t step, const Metrics& metrics) {
    Json json = {{"step", step}};
    for (const auto& [name, value] : metrics) {
        const bool counts = name == "rollout_step" || name == "num_tokens" || name == "peak_memory_bytes" ||
                            name == "gpu/memory_used_bytes";
        if (name != "step") json[name] = counts ? Json(std::llround(value)) : Json(value);
    }
    return dumpJson(json) + '\n';
}

std::string traceLine(int64_t step, const StepTrace& trace) {
    Json json = {{"step", step}};
    for (const TracedPart& part : kTracedParts) json[part.name] = trace.*part.hash;
    json["micro_batches"] = trace.microBatches;
    if (trace.halvings != Halvings()) {
        json["halvings"] = {{"sampling", trace.halvings.sampling}, {"update", trace.halvings.update}};
    }
    return dumpJson(json) + '\n';
}

std::string groupLines(const std::vector<Group>& groups, const std::vector<std::string>& rewardNames) {
    std::string lines;
    for (const Group& group : groups) {
        Json json = {{"row", group.row}, {"prompt", group.prompt}, {"prompt_tokens", group.promptTokens}};
        if (group.dropped) json["dropped"] = true;
        for (const Sample& sample : group.samples) json["samples"].push_back(sampleJson(sample, rewardNames));
        lines += dumpJson(json) + '\n';
    }
    return lines;
}

RecordedGroups readGroups(const std::filesystem::path& file) {
    constexpr const char* kMend = "restore the file from a copy";
    RecordedGroups recorded;
    std::istringstream text(readFile(file));
    for (std::string line; std::getline(text, line);) {
        const std::string where = concat(file.string(), ':', recorded.groups.size() + 1);
        const Json json = parseJson(line, where, kMend);
        try {
            Group& group = recorded.groups.emplace_back();
            json.at("row").get_to(group.row);
            json.at("prompt").get_to(group.prompt);
            json.at("prompt_tokens").get_to(group.promptTokens);
            group.dropped = json.value("dropped", false);
            for (const Json& sample : json.at("samples")) {
                if (recorded.rewardNames.empty()) {
                    for (const auto& item : sample.at("rewards").items()) recorded.rewardNames.push_back(item.key());
                }
                group.samples.push_back(recordedSample(sample, recorded.rewardNames));
            }
        } catch (const Json::exception& error) {
            throw badInput(where, concat("not a group of samples (", error.what(), ")"), kMend);
        }
    }
    return recorded;
}

StepLines<Metrics> readMetrics(const std::filesystem::path& file) {
    return readStepLines<Metrics>(file, [](const Json& json) {
        Metrics metrics;
        for (const auto& item : json.items()) {
            metrics[item.key()] = optionalNumber(item.value()).value_or(std::numeric_limits<double>::quiet_NaN());
        }
        metrics.erase("step");
        return metrics;
    });
}

StepLines<StepTrace> readTrace(const std::filesystem::path& file) {
    return readStepLines<StepTrace>(file, [](const Json& json) {
        StepTrace trace{.microBatches = json.at("micro_batches")};
        for (const TracedPart& part : kTracedParts) trace.*part.hash = json.at(part.name);
        if (json.contains("halvings")) {
            constexpr int kMost = 32;
            const auto times = [&](const char* phase) {
                return std::clamp(json["halvings"].at(phase).get<int>(), 0, kMost);
            };
            trace.halvings = {times("sampling"), times("update")};
        }
        return trace;
    });
}

std::optional<std::string> firstDifference(const StepTrace& a, const StepTrace& b) {
    for (const TracedPart& part : kTracedParts) {
        if (a.*part.hash != b.*part.hash) return part.name;
    }
    return std::nullopt;
}

std::optional<std::string> firstDifference(const std::filesystem::path& file, const std::vector<Group>& groups) {
    if (!std::filesystem::exists(file)) return file.string() + " is missing";
    std::istringstream text(readFile(file));
    std::string line;
    for (size_t index = 0; index < groups.size(); ++index) {
        const Group& group = groups[index];
        const std::string where = concat(file.string(), ':', index + 1);
        try {
            std::getline(text, line);
            const Json stored = parseJson(line, where, "");
            if (stored.at("prompt_tokens") != Json(group.promptTokens)) return where + " holds another prompt";
            if (stored.at("samples").size() != group.samples.size()) return where + " holds another number of samples";
            for (size_t i = 0; i < group.samples.size(); ++i) {
                const Json& sample = stored["samples"].at(i);
                const std::string which = concat(" for sample ", i + 1);
                if (sample.at("tokens") != Json(group.samples[i].tokens)) return where + " holds other tokens" + which;
                if (sample.at("reward") != numberOrNull(group.samples[i].reward)) {
                    return where + " holds another reward" + which;
                }
            }
        } catch (const std::exception&) {
            return where + " is damaged";
        }
    }
    return std::nullopt;
}

}  // namespace cohort
