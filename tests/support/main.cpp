// Runs every registered test class, or the one named first: test_FOLDER [CLASS [Qt Test arguments]].
#include <iostream>
#include <map>

#include "support/testing.h"

namespace cohort::testing {
namespace {

auto& testClasses() {
    static std::map<std::string, std::function<std::unique_ptr<QObject>()>> classes;
    return classes;
}

auto& applicationFactory() {
    static std::function<std::unique_ptr<QCoreApplication>(int&, char**)> create = [](int& argc, char** argv) {
        return std::make_unique<QCoreApplication>(argc, argv);
    };
    return create;
}

}  // namespace

bool registerTest(const char* name, std::function<std::unique_ptr<QObject>()> create) {
    return testClasses().emplace(name, std::move(create)).second;
}

bool registerApplication(std::function<std::unique_ptr<QCoreApplication>(int&, char**)> create) {
    applicationFactory() = std::move(create);
    return true;
}

std::string errorMismatch(const std::function<void()>& action, Error::Kind kind,
                          std::initializer_list<std::string> fragments) {
    try {
        action();
    } catch (const Error& error) {
        const std::string message = error.what();
        if (error.kind() != kind) return "the wrong kind of error: " + message;
        for (const auto& fragment : fragments) {
            if (message.find(fragment) == std::string::npos) return concat("no ", inQuotes(fragment), " in: ", message);
        }
        return {};
    }
    return "no error was thrown";
}

}  // namespace cohort::testing

int main(int argc, char** argv) {
    const auto application = cohort::testing::applicationFactory()(argc, argv);
    QStringList arguments = QCoreApplication::arguments();
    const std::string only = arguments.size() > 1 ? arguments.takeAt(1).toStdString() : "";
    // After an uncaught exception, Qt's handler calls a debugger again and again.
    arguments << "-nocrashhandler";
    int ran = 0;
    int failed = 0;
    for (const auto& [name, create] : cohort::testing::testClasses()) {
        if (!only.empty() && name != only) continue;
        failed += QTest::qExec(create().get(), arguments);
        ++ran;
    }
    if (ran == 0) std::cerr << "no test class is named " << only << '\n';
    return ran > 0 && failed == 0 ? 0 : 1;
}
