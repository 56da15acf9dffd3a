#include "project/examples.h"

#include <QFile>

#include <algorithm>

#include "base/files.h"
#include "base/named.h"

namespace cohort {
namespace {

constexpr std::string_view kDefaultExample = "arithmetic";

constexpr std::pair<std::string_view, std::string_view> kExampleFiles[] = {
#include "examples.inc"
};

struct Example {
    std::string_view name;
    std::string_view text;
};

std::vector<Example> bundledExamples() {
    std::vector<Example> examples;
    for (const auto& [file, text] : kExampleFiles) examples.push_back({file.substr(0, file.rfind('.')), text});
    std::stable_partition(examples.begin(), examples.end(),
                          [](const Example& example) { return example.name == kDefaultExample; });
    return examples;
}

}  // namespace

std::vector<std::string> exampleNames() {
    return namesOf(bundledExamples());
}

void writeExample(const std::string& name, const std::filesystem::path& file) {
    const auto examples = bundledExamples();
    const std::string_view text = findNamed(examples, name, "example").text;
    if (file.has_parent_path()) createFolders(file.parent_path());

    // Claiming the name and checking that it is free are one step, so two writers cannot both win.
    QFile claim(QString::fromStdString(file.string()));
    if (!claim.open(QIODevice::WriteOnly | QIODevice::NewOnly)) {
        std::error_code ignored;
        if (std::filesystem::exists(std::filesystem::symlink_status(file, ignored))) {
            throw badInput(file.string(), "this already exists", "choose another name");
        }
        throw failure(file.string(), "cannot write (" + claim.errorString().toStdString() + ")", "use another folder");
    }
    try {
        writeFileAtomically(file, text);
    } catch (const Error&) {
        claim.remove();
        throw;
    }
}

}  // namespace cohort
