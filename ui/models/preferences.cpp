#include "ui/models/preferences.h"

#include <QCryptographicHash>

#include <algorithm>

#include "ui/models/wording.h"

namespace cohort {
namespace {

constexpr auto kRecentKey = "recentProjects";

QString trustKey(const std::filesystem::path& file, const QString& reach) {
    std::error_code ignored;
    const QString subject = toQString(std::filesystem::weakly_canonical(file, ignored)) + QChar() + reach;
    return "trusted/" + QCryptographicHash::hash(subject.toUtf8(), QCryptographicHash::Sha256).toHex();
}

}  // namespace

QSettings preferences() {
    return QSettings("cohort", "cohort");
}

std::vector<std::filesystem::path> recentProjects() {
    std::vector<std::filesystem::path> files;
    for (const QString& file : preferences().value(kRecentKey).toStringList()) {
        std::error_code ignored;
        if (std::filesystem::exists(toPath(file), ignored)) files.push_back(toPath(file));
    }
    return files;
}

void addRecentProject(const std::filesystem::path& file) {
    constexpr int kMostRecent = 10;
    QStringList files = preferences().value(kRecentKey).toStringList();
    files.removeAll(toQString(file));
    files.prepend(toQString(file));
    preferences().setValue(kRecentKey, files.first(std::min<qsizetype>(files.size(), kMostRecent)));
}

QStringList reachOf(const Project& project) {
    QStringList reach;
    for (const RewardSettings& reward : project.rewards) {
        if (reward.type == "python") reach << "Runs " + toQString(reward.file) + " with " + toQString(reward.python);
        if (reward.type != "http") continue;
        const QString secret =
            reward.tokenVariable ? ", with the value of " + toQString(*reward.tokenVariable) : QString();
        reach << "Sends prompts and completions to " + toQString(reward.url) + secret;
    }
    reach.removeDuplicates();
    return reach;
}

bool isTrusted(const std::filesystem::path& file, const Project& project) {
    const QStringList reach = reachOf(project);
    return std::all_of(reach.begin(), reach.end(),
                       [&](const QString& part) { return preferences().contains(trustKey(file, part)); });
}

void trust(const std::filesystem::path& file, const Project& project) {
    for (const QString& part : reachOf(project)) preferences().setValue(trustKey(file, part), true);
}

}  // namespace cohort
