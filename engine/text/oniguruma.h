#pragma once

#include "text/regex.h"

namespace cohort {

/// A pattern from tokenizer.json, which is written for Oniguruma. Where PCRE2 would read it differently it is
/// rewritten, or else refused. Its searches end when the thread's PatternTime does.
Regex onigurumaRegex(std::string_view pattern, const std::string& where);

}  // namespace cohort
