#include "runner/prompt_set.h"

#include <QDate>
#include <QThread>

#include <algorithm>

#include "base/files.h"
#include "data/held_out.h"
#include "runner/data_source.h"

namespace cohort {

Dataset openProjectData(Project& project, Dataset::Use use, const JobContext& context) {
    DataSettings& settings = project.data;
    Dataset data =
        openDataSource(use == Dataset::Use::Train ? settings.train : settings.eval.value(), settings, use, context);
    for (const std::string& note : data.notes()) context.info(note);
    data.settleColumns(settings);
    if (settings.evalFraction > 0) {
        std::vector<bool> heldOut = heldOutRows(data, settings, context.stop, threadsForData(project));
        context.info(concat(data.name(), ": ", std::count(heldOut.begin(), heldOut.end(), true), " of ", data.size(),
                            " rows are held out for evaluation"));
        data.leaveOut(std::move(heldOut));
    }
    return data;
}

int threadsForData(const Project& project) {
    return project.run.threads.value_or(QThread::idealThreadCount());
}

Prompter makePrompter(Project& project, const Tokenizer& tokenizer) {
    ModelSettings& model = project.model;
    PromptSettings settings{model.chatTemplate, "model.chat_template", project.data.systemPrompt, project.data.chat};
    if (const auto file = chatTemplateFile(model)) {
        settings.chatTemplate = readFile(*file);
        settings.chatTemplateName = file->string();
    }
    const auto& own = tokenizer.chatTemplate();
    if (!model.templateDate &&
        settings.chatTemplate.value_or(own ? own->text : "").find("strftime_now") != std::string::npos) {
        model.templateDate = QDate::currentDate().toString(Qt::ISODate).toStdString();
    }
    settings.date = model.templateDate.value_or("");
    settings.variables = model.templateVariables;
    return {tokenizer, std::move(settings)};
}

std::optional<PromptLimit> PromptLimit::of(const Project& project, std::optional<int64_t> contextLimit) {
    std::optional<PromptLimit> limit;
    if (project.data.maxPromptTokens) limit = {*project.data.maxPromptTokens, "data.max_prompt_tokens"};
    if (!contextLimit) return limit;
    const int64_t room = *contextLimit - project.rollout.maxTokens;
    if (room < 1) {
        throw badInput("rollout.max_tokens",
                       concat("leaves no room for a prompt in the model's ", *contextLimit, " positions"), "lower it");
    }
    if (!limit || room < limit->tokens)
        limit = {room, concat("the model's ", *contextLimit, " positions less rollout.max_tokens")};
    return limit;
}

void OverlongRows::add(const std::string& where, int64_t tokens) {
    ++count;
    if (first.size() < kPlacesNamed) first.push_back(concat(where, " has ", tokens));
}

void OverlongRows::report(const Dataset& data, const std::optional<PromptLimit>& limit,
                          const JobContext& context) const {
    if (!limit || count == 0) return;
    const std::string longer =
        concat("longer than ", limit->tokens, " tokens (", limit->reason, "; ", first.front(), ")");
    if (count == seen) throw badInput(data.name(), "every prompt is " + longer, "allow longer prompts");
    context.warn(concat(data.name(), ": ", count, " of ", seen, " rows are left out, their prompts being ", longer));
}

void forEachUsableRow(const Dataset& data, const Prompter& prompter, const std::optional<PromptLimit>& limit,
                      const JobContext& context, const std::function<bool(const Row&, const Prompt&)>& use) {
    OverlongRows overlong;
    bool more = true;
    for (int64_t index = 0; more && index < data.size(); ++index) {
        if (!data.includes(index)) continue;
        throwIfStopped(context.stop);
        ++overlong.seen;
        const Row row = data.row(index);
        const Prompt prompt = prompter.build(row.prompt, row.where);
        if (!limit || std::ssize(prompt.tokens) <= limit->tokens) {
            more = use(row, prompt);
        } else {
            overlong.add(row.where, std::ssize(prompt.tokens));
        }
    }
    overlong.report(data, limit, context);
}

}  // namespace cohort
