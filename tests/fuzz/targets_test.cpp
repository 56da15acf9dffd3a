// Keeps the fuzzers' targets working, and gives each a short, seeded run.
#include <random>

#include "fuzz/target.h"
#include "support/testing.h"

namespace cohort {
namespace {

std::string mutated(std::string input, const std::vector<std::string>& words, std::mt19937& random) {
    for (auto edits = 1 + random() % 3; edits > 0 && !input.empty(); --edits) {
        const size_t at = random() % input.size();
        const size_t length = 1 + random() % 8;
        switch (random() % 4) {
            case 0:
                input[at] = static_cast<char>(random());
                break;
            case 1:
                input.erase(at, length);
                break;
            case 2:
                input.insert(at, input.substr(random() % input.size(), length));
                break;
            default:
                input.insert(at, words.empty() ? "9999999999" : words[random() % words.size()]);
        }
    }
    return input;
}

}  // namespace

class FuzzTargetsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<QString>("name");
        for (const auto& target : fuzz::targets()) QTest::newRow(target.first.c_str()) << target.first.c_str();
    }

    void seedsAreAccepted() {
        QFETCH_GLOBAL(const QString, name);
        const auto& target = fuzz::targets().at(name.toStdString());
        const auto seeds = target.seeds();
        QVERIFY(!seeds.empty());
        for (const auto& seed : seeds) QVERIFY2(fuzz::accepts(target, seed), seed.c_str());
    }

    void damagedSeedsAreAcceptedOrRefusedWithAnError() {
        QFETCH_GLOBAL(const QString, name);
        const auto& target = fuzz::targets().at(name.toStdString());
        const auto seeds = target.seeds();
        std::mt19937 random(1);
        for (size_t round = 0; round < 300; ++round) {
            const std::string input = mutated(seeds[round % seeds.size()], target.words, random);
            try {
                fuzz::accepts(target, input);
            } catch (const std::exception& error) {
                QFAIL(concat(error.what(), " for: ", input).c_str());
            }
        }
    }
};

COHORT_TEST(FuzzTargetsTest)

}  // namespace cohort

#include "targets_test.moc"
