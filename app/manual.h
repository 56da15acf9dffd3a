#pragma once

#include <map>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name
class App;
}

namespace cohort {

/// The words that may follow an option or a command: by `--option` for any command, else by `command word`.
using Choices = std::map<std::string, std::vector<std::string>>;

/// cohort(1), in roff.
std::string manPage(const CLI::App& app);

/// For bash, and for zsh after bashcompinit.
std::string completionScript(const CLI::App& app, const Choices& choices);

}  // namespace cohort
