#include <QString>

#include "inputs/data/column_names.h"
#include "inputs/data/formats/cell_literal.h"
#include "inputs/reward/builtin/json_reply.h"
#include "inputs/reward/builtin/json_schema.h"
#include "inputs/reward/reward_types.h"

namespace cohort {
namespace {

/// A spreadsheet has no types, so text that spells a number, a truth value or nothing counts as that value. The result
/// has sorted keys, and so compares objects in any order.
nlohmann::json comparableValue(const Json& value, bool ignoreCase) {
    if (value.is_structured()) {
        nlohmann::json items = value.is_array() ? nlohmann::json::array() : nlohmann::json::object();
        for (const auto& item : value.items())
            (value.is_array() ? items.emplace_back() : items[item.key()]) = comparableValue(item.value(), ignoreCase);
        return items;
    }
    if (!value.is_string()) return value;
    const QString text = QString::fromStdString(value).trimmed().normalized(QString::NormalizationForm_C);
    if (text.isEmpty()) return nullptr;
    // Long runs of digits are identifiers, which a double would round.
    constexpr qsizetype kMaxNumberLength = 18;
    if (text.size() <= kMaxNumberLength) {
        auto spelt = nlohmann::json::parse(text.toLower().toStdString(), nullptr, /*allow_exceptions=*/false);
        if (spelt.is_number() || spelt.is_boolean()) return spelt;
    }
    return (ignoreCase ? text.toCaseFolded() : text).toStdString();
}

class FieldsReward : public SimpleReward {
public:
    explicit FieldsReward(const RewardSettings& settings)
        : where_("rewards." + settings.name),
          fields_(settings.fields),
          columns_(settings.columns.empty() ? fields_ : settings.columns),
          ignoreCase_(settings.ignoreCase),
          schema_(settings.schema, where_ + ".schema") {
        if (fields_.empty()) throw badInput(where_ + ".fields", "it is empty", "list the JSON's fields to compare");
        if (columns_.size() != fields_.size())
            throw badInput(where_ + ".columns", "it is not as long as fields", "name one column for each field");
    }

    void check(const Row& row, const DataSettings& /*data*/) const override {
        for (const std::string& column : columns_) {
            if (!findCell(row.columns, column))
                throw missingColumn(row, column, concat("correct ", where_, ".fields, or set ", where_, ".columns"));
        }
    }

private:
    Score scoreOne(const Completion& completion) const override {
        Json reply;
        try {
            const std::string text = completion.reply();
            // A value may spell a thought's marker.
            reply = parseJsonReply(Json::accept(text) ? std::string_view(text) : unwrappedJson(text));
        } catch (const Error& error) {
            return Score::ofAnswer(false, "", error.what());
        }
        if (!reply.is_object())
            return Score::ofAnswer(false, "", concat("a JSON ", reply.type_name(), ", not an object"));
        if (const auto violation = schema_.violation(reply))
            return Score::ofAnswer(false, "", "it breaks the schema at " + *violation);

        Json answer = Json::object();
        std::vector<std::string> mistakes;
        for (size_t i = 0; i < fields_.size(); ++i) {
            const auto given = findCell(reply, fields_[i]);
            if (!given) {
                mistakes.push_back(fields_[i] + " is missing");
                continue;
            }
            Json expected = completion.row->asWritten(columns_[i]);
            if (given->is_structured() && expected.is_string())
                expected = parseLiteral(expected.get<std::string>()).value_or(expected);
            const nlohmann::json value = comparableValue(*given, ignoreCase_);
            answer[fields_[i]] = value;
            // A cell such as 18,5 or N/A also matches the value that it was read as.
            const Json read = findCell(completion.row->columns, columns_[i]).value_or(Json());
            const bool matchesRead = !read.is_number_integer() && value == comparableValue(read, ignoreCase_);
            // Two texts, such as the versions 1.1 and 1.10, are equal only as text.
            const bool spellsOtherwise =
                given->is_string() && read.is_string() && value.is_number() &&
                trimmed(given->get_ref<const std::string&>()) != trimmed(read.get_ref<const std::string&>());
            if (spellsOtherwise || (!matchesRead && value != comparableValue(expected, ignoreCase_)))
                mistakes.push_back(concat(fields_[i], " should be ", dumpJson(expected)));
        }
        Score score = Score::ofAnswer(mistakes.empty(), dumpJson(answer),
                                      mistakes.empty() ? "every field is right" : join(mistakes));
        score.value = 1 - static_cast<double>(mistakes.size()) / static_cast<double>(fields_.size());
        return score;
    }

    std::string where_;
    std::vector<std::string> fields_;
    std::vector<std::string> columns_;
    bool ignoreCase_;
    JsonSchema schema_;
};

}  // namespace

std::unique_ptr<Reward> makeFieldsReward(const RewardSettings& settings, RewardHost& /*host*/,
                                         const std::stop_token& /*stop*/) {
    return std::make_unique<FieldsReward>(settings);
}

}  // namespace cohort
