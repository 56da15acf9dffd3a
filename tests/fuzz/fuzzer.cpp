// libFuzzer's entry points. FUZZ_TARGET names the target, and FUZZ_FOLDER gets its seeds and words. See packaging/fuzz.
#include <QCoreApplication>

#include <cstdint>
#include <fstream>
#include <iostream>

#include "fuzz/target.h"

namespace {

const cohort::fuzz::Target* chosenTarget = nullptr;

void writeStartingPoints(const cohort::fuzz::Target& target, const std::filesystem::path& folder) {
    std::filesystem::create_directories(folder / "corpus");
    int count = 0;
    for (const auto& seed : target.seeds()) {
        std::ofstream(folder / "corpus" / ("seed-" + std::to_string(++count)), std::ios::binary) << seed;
    }
    std::ofstream words(folder / "words");
    words << "# For libFuzzer's -dict\n";
    for (const auto& word : target.words) {
        const QByteArray escaped = QByteArray::fromStdString(word).toHex(' ').prepend(' ').replace(' ', "\\x");
        words << '"' << escaped.toStdString() << "\"\n";
    }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
    static const QCoreApplication kApplication(*argc, *argv);
    const auto& targets = cohort::fuzz::targets();
    const auto found = targets.find(qgetenv("FUZZ_TARGET").toStdString());
    if (found == targets.end()) {
        for (const auto& target : targets) std::cout << target.first << std::endl;
        std::_Exit(0);
    }
    chosenTarget = &found->second;
    writeStartingPoints(*chosenTarget, qgetenv("FUZZ_FOLDER").toStdString());
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    cohort::fuzz::accepts(*chosenTarget, {reinterpret_cast<const char*>(data), size});
    return 0;
}
// NOLINTEND(readability-identifier-naming)
