// The files here are put together by hand from the formats' descriptions. tests/peers reads what torch.save writes.
#include "base/torch_file.h"

#include "support/tensor_testing.h"

namespace cohort::testing {
namespace {

template <typename Number>
std::string littleEndian(Number value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string pickledText(const std::string& text) {
    return 'X' + littleEndian<uint32_t>(text.size()) + text;
}

std::string pickledNumber(int64_t value) {
    return "\x8a\x08" + littleEndian(value);
}

std::string pickledTuple(const std::vector<int64_t>& values) {
    std::string tuple = "(";
    for (const int64_t value : values) tuple += pickledNumber(value);
    return tuple + 't';
}

std::string wholePickle(const std::string& body) {
    return "\x80\x02" + body + '.';
}

constexpr int64_t kStoredFloats = 12;

/// A view of the one storage, "0", which holds the floats 0 to 11.
std::string pickledView(int64_t offset, const std::vector<int64_t>& shape, const std::vector<int64_t>& strides) {
    return concat("ctorch._utils\n_rebuild_tensor_v2\n((", pickledText("storage"), "ctorch\nFloatStorage\n",
                  pickledText("0"), pickledText("cuda:1"), pickledNumber(kStoredFloats), "tQ", pickledNumber(offset),
                  pickledTuple(shape), pickledTuple(strides), "\x89}tR");
}

std::string stateDictOf(const std::string& keysAndValues) {
    return wholePickle(concat("ccollections\nOrderedDict\n)R(", keysAndValues, "u}", pickledText("_metadata"), "}sb"));
}

std::string storedFloats() {
    std::string bytes;
    for (int i = 0; i < kStoredFloats; ++i) bytes += littleEndian(static_cast<float>(i));
    return bytes;
}

std::string asLegacyFile(const std::string& pickle) {
    return concat(wholePickle("\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"), wholePickle("M\xe9\x03"),
                  wholePickle("}"), pickle, wholePickle(']' + pickledText("0") + 'a'), littleEndian(kStoredFloats),
                  storedFloats());
}

std::string zipOf(const std::map<std::string, std::string>& members, bool zip64) {
    const auto zeros = [](size_t count) { return std::string(count, '\0'); };
    const auto narrow = [&](size_t value) { return littleEndian<uint32_t>(zip64 ? UINT32_MAX : value); };
    const auto wide = littleEndian<uint64_t>;
    const auto length = [](const std::string& text) { return littleEndian<uint16_t>(text.size()); };
    std::string body;
    std::string directory;
    for (const auto& [name, content] : members) {
        const std::string numbers = wide(content.size()) + wide(content.size()) + wide(body.size());
        const std::string extra = zip64 ? littleEndian<uint16_t>(1) + length(numbers) + numbers : "";
        directory += concat("PK\1\2", zeros(16), narrow(content.size()), narrow(content.size()), length(name),
                            length(extra), zeros(10), narrow(body.size()), name, extra);
        const std::string padding = "FB" + length("ZZZ") + "ZZZ";
        body += concat("PK\3\4", zeros(22), length(name), length(padding), name, padding, content);
    }
    const std::string wideEnd = concat("PK\6\6", zeros(36), wide(directory.size()), wide(body.size()), "PK\6\7",
                                       zeros(4), wide(body.size() + directory.size()), zeros(4));
    return concat(body, directory, zip64 ? wideEnd : "", "PK\5\6", zeros(8), narrow(directory.size()),
                  narrow(body.size()), zeros(2));
}

std::vector<std::string> inEveryFormat(const std::string& pickle) {
    const std::map<std::string, std::string> members{{"any/data.pkl", pickle}, {"any/data/0", storedFloats()}};
    return {asLegacyFile(pickle), zipOf(members, false), zipOf(members, true)};
}

std::string sampleStateDict() {
    return stateDictOf(concat(pickledText("whole"), pickledView(0, {4, 3}, {3, 1}), "q\x05", pickledText("tied"),
                              "ctorch._utils\n_rebuild_parameter\n(h\x05\x88}tR", pickledText("turned"),
                              pickledView(1, {2, 3}, {1, 4}), pickledText("scalar"), pickledView(11, {}, {}),
                              pickledText("empty"), pickledView(0, {0, 5}, {5, 1}), pickledText("epoch"), "K\x03"));
}

}  // namespace

class TorchFileTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    TorchFile open(const std::string& bytes) {
        std::filesystem::remove(scratch_ / "w.bin");  // Truncating it would wait for the disk.
        File(scratch_ / "w.bin", File::Mode::Replace).write(bytes);
        return TorchFile(scratch_ / "w.bin");
    }

    TorchFile openOne(const std::string& value) { return open(asLegacyFile(stateDictOf(pickledText("w") + value))); }

private Q_SLOTS:
    void readsViewsOfASharedStorage() {
        for (const std::string& bytes : inEveryFormat(sampleStateDict())) {
            TorchFile file = open(bytes);
            QCOMPARE(join(file.names()), std::string("empty, epoch, scalar, tied, turned, whole"));
            QCOMPARE(toVector<float>(file.read("tied", {4, 3})),
                     (std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
            QCOMPARE(toVector<float>(file.read("turned", {2, 3})), (std::vector<float>{1, 5, 9, 2, 6, 10}));
            QCOMPARE(file.read("scalar").item<float>(), 11.0F);
            QCOMPARE(file.read("empty", {0, 5}).numel(), 0);
            QCOMPARE(toVector<float>(file.readRows("whole", 1, 2)), (std::vector<float>{3, 4, 5, 6, 7, 8}));
            QCOMPARE(toVector<float>(file.readRows("turned", 1, 1)), (std::vector<float>{2, 6, 10}));
            VERIFY_BAD_INPUT(file.readRows("whole", 3, 2), "whole", "2 rows from row 3");
            VERIFY_BAD_INPUT(file.read("epoch"), "epoch", "not a tensor");
        }
    }

    void refusesAnyOtherGlobalAndRunsNothing() {
        const std::string command = pickledText("touch " + shellWord((scratch_ / "ran").string()));
        const std::map<std::string, std::string> globals{
            {"os.system", "cos\nsystem\n"},
            {"builtins.eval", "cbuiltins\neval\n"},
            {"torch.load", "ctorch\nload\n"},
            {"subprocess.call", pickledText("subprocess") + pickledText("call") + '\x93'}};
        for (const auto& global : globals) {
            const std::string call = concat(global.second, command, "\x85R");
            std::vector<std::string> files = inEveryFormat(stateDictOf(pickledText("w") + call));
            files.push_back(wholePickle(call));
            for (const std::string& bytes : files) VERIFY_BAD_INPUT(open(bytes), "w.bin", inQuotes(global.first));
        }
        VERIFY_BAD_INPUT(openOne('(' + command + "ios\nsystem\n"), "instruction");
        QVERIFY(!std::filesystem::exists(scratch_ / "ran"));
    }

    void aViewCannotLeaveItsStorage() {
        VERIFY_BAD_INPUT(openOne(pickledView(1, {4, 3}, {3, 1})), "\"w\" reaches outside");
        VERIFY_BAD_INPUT(openOne(pickledView(12, {}, {})), "reaches outside");
        VERIFY_BAD_INPUT(openOne(pickledView(0, {5}, {int64_t{1} << 62})), "reaches outside");
        VERIFY_BAD_INPUT(openOne(pickledView(3, {2}, {-1})), "damaged");
        VERIFY_BAD_INPUT(openOne(pickledView(0, {2, 2}, {1})), "damaged");
        VERIFY_BAD_INPUT(openOne(pickledView(0, {int64_t{1} << 40}, {0})).read("w"), "expanded");
        VERIFY_BAD_INPUT(open(zipOf({{"a/data.pkl", sampleStateDict()}, {"a/data/0", "short"}}, false)),
                         "another size");
    }

    void boundsWhatAPickleCanAskFor() {
        VERIFY_BAD_INPUT(openOne(std::string(100, '(')), "nesting");
        VERIFY_BAD_INPUT(openOne('N' + std::string(1'100'000, '\x94')), "objects");
        VERIFY_BAD_INPUT(openOne(pickledText(std::string(5000, 'a'))), "text");
        // Tuples inside tuples, and a list that holds itself.
        VERIFY_BAD_INPUT(openOne('N' + std::string(200'000, '\x85')), "not a dictionary of tensors");
        VERIFY_BAD_INPUT(openOne("]q\x01h\x01" + std::string("a")), "not a dictionary of tensors");
    }

    void namesFilesOfOtherKinds() {
        VERIFY_BAD_INPUT(open("version 1 of a pointer"), "not a file that torch.save wrote", "git lfs pull");
        VERIFY_BAD_INPUT(open(wholePickle("}N")), "not a file that torch.save wrote");
        VERIFY_BAD_INPUT(open(zipOf({{"a.npy", "x"}}, false)), "not a file that torch.save wrote");
        VERIFY_BAD_INPUT(open(zipOf({{"a/byteorder", "big"}}, false)), "big-endian");
    }

    void aFileCutAnywhereIsRefused() {
        for (const std::string& bytes : inEveryFormat(sampleStateDict())) {
            for (size_t size = 0; size < bytes.size(); size += size + 30 < bytes.size() ? 7 : 1) {
                VERIFY_BAD_INPUT(open(bytes.substr(0, size)), "w.bin", "cut off", "again");
            }
        }
    }

    void aMutatedFileIsReadOrIsBadInput() {
        const std::vector<std::string> files = inEveryFormat(sampleStateDict());
        // Raise it by the environment for a long search.
        const int rounds = std::max(3000, qEnvironmentVariableIntValue("COHORT_MUTATIONS"));
        int opened = 0;
        for (int round = 0; round < rounds; ++round) {
            const RandomKey key = RandomKey(7, Purpose::Task).with(round);
            std::string bytes = files[round % files.size()];
            for (int64_t change = 0; change <= key.below(0, 3); ++change) {
                const RandomKey draw = key.with(change);
                const int64_t size = std::ssize(bytes);
                // A byte from elsewhere in the file is likelier than noise to be an instruction.
                const char byte = round % 2 == 0 ? bytes[draw.below(0, size)] : static_cast<char>(draw.bits(0));
                bytes.replace(draw.below(1, size), draw.below(2, 8) > 0 ? 1 : 0, draw.below(3, 8) > 0 ? 1 : 0, byte);
            }
            try {
                TorchFile file = open(bytes);
                ++opened;
                for (const std::string& name : file.names()) {
                    if (name != "epoch") QVERIFY(file.read(name).sizes() == at::IntArrayRef(file.describe(name).shape));
                }
            } catch (const Error& error) {
                QVERIFY2(error.kind() == Error::Kind::BadInput, error.what());
            }
        }
        QVERIFY2(opened > rounds / 50 && opened < rounds / 2, concat(opened, " opened").c_str());
    }
};

COHORT_TEST(TorchFileTest)

}  // namespace cohort::testing

#include "torch_file_test.moc"
