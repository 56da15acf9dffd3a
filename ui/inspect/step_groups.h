#pragma once

#include <QString>

#include <stop_token>

#include "run/records.h"

// One step's groups as the inspector holds and words them.

namespace cohort {

struct Colors;

enum class SampleTone { Plain, Faint, Good, Bad, Warning };

QColor sampleToneColor(const Colors& colors, SampleTone tone);

struct SamplePhrase {
    QString text;
    SampleTone tone = SampleTone::Plain;
    bool bold = false;
};

using SamplePhrases = std::vector<SamplePhrase>;

QString joinPhrases(const SamplePhrases& phrases);

/// `failed`, `no value`, or the figure.
QString rewardWording(const std::optional<double>& value, bool failed);

/// The reward and, in training, the advantage.
SamplePhrases sampleHeadline(const Sample& sample, bool evaluation);

/// Right or wrong, the length, and whether it was cut off.
SamplePhrases sampleFacts(const Sample& sample);

/// A line for each reward, with its score and reason. Each ends in a line break.
SamplePhrases sampleScores(const Sample& sample, const std::vector<std::string>& rewardNames);

/// The mean reward, its spread, how many are right, and whether the group taught anything.
SamplePhrases groupFacts(const Group& group);

enum class SampleOrder { Best, Worst, Longest, Shortest, Sampled };

/// The samples' places. Ties stay as they were sampled, and those without a reward go last.
std::vector<int> orderOfSamples(const Group& group, SampleOrder order);

struct StepGroups : RecordedGroups {
    static StepGroups read(const std::filesystem::path& file, bool isEvaluation, const std::stop_token& stop);

    /// Without the opening and the closing that all the prompts share.
    QString promptLine(const Group& group) const;

    bool evaluation = false;
    bool hasKl = false;
    size_t sharedOpening = 0;
    size_t sharedClosing = 0;
};

}  // namespace cohort
