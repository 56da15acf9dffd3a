#include "inputs/reward/python_process.h"

#include <unistd.h>

#include <QEventLoop>
#include <QProcess>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/switches.h"

namespace cohort {
namespace {

constexpr EmbeddedModule kWorkerModules[] = {
#include "worker.inc"
};

/// The modules are passed in the environment, which keeps the process list readable. Each imports only earlier ones.
/// The working folder is removed from sys.path first, so that a user's random.py cannot shadow the standard library's.
constexpr const char* kBootstrap =
    "import sys; sys.path[:] = filter(None, sys.path); import json, os\n"
    "for name, text in json.loads(os.environ.pop('COHORT_WORKER')):\n"
    " module = sys.modules[name] = type(sys)(name); exec(compile(text, f'<{name}>', 'exec'), vars(module))\n"
    "module.main()";

QProcessEnvironment workerEnvironment(std::span<const EmbeddedModule> further) {
    auto environment = QProcessEnvironment::systemEnvironment();
    Json modules = Json::array();
    for (const auto& list : {std::span<const EmbeddedModule>(kWorkerModules), further}) {
        for (const auto& [file, text] : list) modules.push_back({file.substr(0, file.find('.')), text});
    }
    environment.insert("COHORT_WORKER", QString::fromStdString(dumpJson(modules)));
    environment.insert("PYTHONHASHSEED", "0");
    environment.insert("PYTHONDONTWRITEBYTECODE", "1");
    environment.insert("PYTHONUNBUFFERED", "1");
    environment.insert("PYTHONIOENCODING", "utf-8:backslashreplace");
    return environment;
}

}  // namespace

double secondsToLoad(double timeout) {
    return std::max(timeout, 300.0);
}

std::unique_ptr<QProcess> startPython(const RewardSettings& settings, const RewardCode& code, const std::string& where,
                                      std::span<const EmbeddedModule> modules) {
    const auto file = settings.file.empty() ? settings.file : originalFileOf(settings);
    const auto folder = settings.workingFolder.empty() ? file.parent_path() : settings.workingFolder;
    std::error_code ignored;
    if (!file.empty() && code.empty() && !std::filesystem::is_regular_file(file, ignored)) {
        throw badInput(file.string(), "no such file", "check " + where + ".file");
    }
    if (!folder.empty() && !std::filesystem::is_directory(folder, ignored)) {
        throw badInput(folder.string(), "no such folder", "check " + where + ".working_folder");
    }

    if (isDisabled(Capability::Python)) {
        throw badInput(where, "it needs Python, which COHORT_DISABLE hides", howToEnable(Capability::Python));
    }

    // QProcess needs an event dispatcher on this thread, and constructing a loop creates one.
    const QEventLoop neverRun;
    auto process = std::make_unique<QProcess>();
    process->setProcessEnvironment(workerEnvironment(modules));
    process->setWorkingDirectory(QString::fromStdString(folder.string()));
    // A separate session shields it from the terminal's Ctrl-C, and lets one signal kill all of its child processes.
    process->setChildProcessModifier([] { ::setsid(); });
    process->start(QString::fromStdString(settings.python), {"-c", kBootstrap});
    if (!process->waitForStarted()) {
        throw badInput(
            where, concat("cannot run ", inQuotes(settings.python), " (", process->errorString().toStdString(), ")"),
            "set " + where + ".python to a Python 3 program");
    }
    return process;
}

Json encodeModules(const RewardCode& code) {
    Json modules = Json::object();
    for (const auto& [path, source] : code)
        modules[path.string()] = QByteArray::fromStdString(source.text).toBase64().toStdString();
    return modules;
}

void decodeModules(const Json& modules, RewardCode& code) {
    for (const auto& module : modules.items()) {
        std::error_code gone;
        code[module.key()] = {QByteArray::fromBase64(QByteArray::fromStdString(module.value())).toStdString(),
                              std::filesystem::status(module.key(), gone).permissions()};
    }
}

void ProcessOutput::forward(QProcess& process, bool toTheEnd) {
    const std::string output = unfinishedLine_ + process.readAllStandardError().toStdString();
    size_t begin = 0;
    for (size_t end = output.find('\n'); end != std::string::npos; end = output.find('\n', begin)) {
        logLine(output.substr(begin, end - begin));
        begin = end + 1;
    }
    unfinishedLine_ = output.substr(begin);
    if (toTheEnd) logLine(std::exchange(unfinishedLine_, {}));
}

void ProcessOutput::logLine(const std::string& line) {
    if (trimmed(line).empty()) return;
    lastLine_ = line.substr(0, line.find_last_not_of("\r\n") + 1);
    if (log_) log_(lastLine_);
}

std::string ProcessOutput::describeExit(const QProcess& process) const {
    const bool crashed = process.exitStatus() == QProcess::CrashExit;
    return concat(crashed ? "crashed or was killed" : concat("exited with status ", process.exitCode()),
                  lastLine_.empty() ? "" : " after printing " + inQuotes(lastLine_));
}

}  // namespace cohort
