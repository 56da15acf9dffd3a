#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "project/project.h"
#include "runner/runner.h"
#include "text/prompter.h"

namespace cohort {

/// Opens the project's training or evaluation data, and says what was assumed about it. Also replaces `auto` in
/// the columns, so the first file that is opened chooses for both. Training data leaves out its held-out fraction.
Dataset openProjectData(Project& project, Dataset::Use use, const JobContext& context);

/// Also replaces `auto` in the project's template date, if the template asks for the date.
Prompter makePrompter(Project& project, const Tokenizer& tokenizer);

/// The longest prompt that is used, and the setting behind that.
struct PromptLimit {
    int64_t tokens = 0;
    std::string reason;

    /// `contextLimit` is the model's, which the completion has to fit in too.
    static std::optional<PromptLimit> of(const Project& project, std::optional<int64_t> contextLimit);
};

/// Builds every row's prompt, so that a bad row shows now and not hours into a run, and calls `use` on those that fit.
/// The others are left out and counted in a warning: a prompt is never cut. Stops early if `use` returns false.
void forEachUsableRow(const Dataset& data, const Prompter& prompter, const std::optional<PromptLimit>& limit,
                      const JobContext& context, const std::function<bool(const Row&, const Prompt&)>& use);

}  // namespace cohort
