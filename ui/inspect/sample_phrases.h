#pragma once

#include <QColor>
#include <QString>

#include "records/run/records.h"

// The text that the inspector shows for a completion and its group.

namespace cohort {

struct Colors;

enum class TextTone { Plain, Faint, Good, Bad, Warning };

QColor toneColor(const Colors& colors, TextTone tone);

struct SamplePhrase {
    QString text;
    TextTone tone = TextTone::Plain;
    bool bold = false;
};

using SamplePhrases = std::vector<SamplePhrase>;

QString joinPhrases(const SamplePhrases& phrases);

/// Returns `failed`, `no value`, or the formatted number.
QString formatReward(const std::optional<double>& value, bool failed);

/// The reward and, in training, the advantage.
SamplePhrases sampleHeadline(const Sample& sample, bool evaluation);

/// Whether the answer is correct, its length, and whether it was truncated.
SamplePhrases describeSample(const Sample& sample);

/// A line for each reward, with its score and reason, and then any conversation. Each ends in a line break.
SamplePhrases sampleScores(const Sample& sample, const std::vector<std::string>& rewardNames);

/// A paragraph for each message. Unless `whole`, each is cut to a few lines.
SamplePhrases describeConversation(const EpisodeLog& episode, bool whole);

/// The mean reward, its standard deviation, the number of correct answers, and whether the group has no signal.
SamplePhrases describeGroup(const Group& group);

}  // namespace cohort
