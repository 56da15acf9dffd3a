#include <iomanip>

#include "project/project_file.h"
#include "runner/jobs/jobs.h"
#include "runner/preparation.h"

namespace cohort {
namespace {

int64_t trainedParameters(const MemoryCheck& check) {
    return check.workload.lora.rank > 0 ? check.plan.model.adapterParameters : check.plan.model.parameters;
}

Json plannedSettings(const Project& project) {
    const Json all = projectToJson(project, {});
    Json some;
    for (const char* key : {"model.dtype", "model.quantization", "model.gradient_checkpointing", "run.device",
                            "run.threads", "run.micro_batch_tokens", "run.cache_tokens"}) {
        some[key] = all.at(key);
    }
    return some;
}

/// The parts at the peak.
std::vector<MemoryPart> partsAtPeak(const MemoryPlan& plan) {
    std::vector<MemoryPart> parts = plan.always.parts;
    parts.insert(parts.end(), plan.highest().parts.begin(), plan.highest().parts.end());
    return parts;
}

Json planJson(const MemoryCheck& check, const Project& project) {
    const MemoryPlan& plan = check.plan;
    Json json = {{"fits", check.fits()},
                 {"peak_bytes", plan.peak()},
                 {"limit_bytes", check.limit},
                 {"peak_phase", plan.highest().name},
                 {"parameters", plan.model.parameters},
                 {"trained_parameters", trainedParameters(check)},
                 {"longest_prompt_tokens", check.workload.longestPrompt},
                 {"settings", plannedSettings(project)},
                 {"remedies", Json::array()}};
    for (const MemoryPart& part : partsAtPeak(plan)) json["parts"][part.name] = part.bytes;
    for (const MemoryPhase& phase : plan.phases) json["phases"][phase.name] = plan.always.bytes() + phase.bytes();
    for (const MemoryRemedy& remedy : check.remedies) {
        json["remedies"].push_back({{"set", remedy.settings}, {"peak_bytes", remedy.peak}});
    }
    return json;
}

std::string inMillions(int64_t count) {
    const auto value = static_cast<double>(count);
    return count < 1'000'000
               ? concat(count)
               : concat(std::setprecision(3), value / (value < 999.5e6 ? 1e6 : 1e9), value < 999.5e6 ? 'M' : 'B');
}

std::vector<std::string> planText(const MemoryCheck& check, const Preparation& prepared) {
    const MemoryPlan& plan = check.plan;
    const Project& project = prepared.project;
    const auto row = [](const std::string& name, int64_t bytes) {
        return concat("  ", std::left, std::setw(13), name, std::right, std::setw(7), formatBytes(bytes));
    };
    std::vector<std::string> lines{
        concat("Model   ", project.model.name, ": ", inMillions(plan.model.parameters), " parameters, ",
               inMillions(trainedParameters(check)), " trained"),
        "Device  " + describeSite(prepared.site, project),
        concat("Step    ", project.rollout.promptsPerStep, " prompts of up to ", check.workload.longestPrompt,
               " tokens, ", project.rollout.groupSize, " samples each of up to ", project.rollout.maxTokens),
        "", "Memory at its peak (" + plan.highest().name + ")"};
    for (const MemoryPart& part : partsAtPeak(plan)) {
        if (part.bytes > 0) lines.push_back(row(part.name, part.bytes));
    }
    lines.insert(lines.end(), {row("in all", plan.peak()), "", "Settings"});
    const Json settings = plannedSettings(project);
    for (const auto& item : settings.items()) {
        const Json& value = item.value();
        lines.push_back(concat("  ", std::left, std::setw(30), item.key(),
                               value.is_string() ? value.get<std::string>() : dumpJson(value)));
    }
    lines.insert(lines.end(),
                 {"", concat(check.fits() ? "It fits" : "It does not fit", " in the ", check.describeLimit(), '.')});
    if (!check.fits()) {
        lines.back() +=
            check.remedies.empty() ? " No setting would mend that: choose a smaller model." : " It would with:";
    }
    for (const MemoryRemedy& remedy : check.remedies) {
        lines.push_back(concat("  ", asArguments(remedy), "  (", formatBytes(remedy.peak), ')'));
    }
    return lines;
}

}  // namespace

event::Finished runJob(const command::Plan& plan, const JobContext& context) {
    const Preparation prepared(loadProject(projectFileOf(plan.project.path), plan.project.overrides), context);
    if (plan.json) {
        context.send(event::Output{dumpJson(planJson(*prepared.memory, prepared.project))});
    } else {
        for (std::string& line : planText(*prepared.memory, prepared)) context.send(event::Output{std::move(line)});
    }
    return {};
}

}  // namespace cohort
