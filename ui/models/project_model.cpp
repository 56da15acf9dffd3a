#include "ui/models/project_model.h"

#include <QDir>
#include <QStringList>

#include "base/strings.h"
#include "project/project_file.h"

namespace cohort {
namespace {

/// A path as the project file would have it: relative, if it lies in the project's folder.
QString withinFolder(const std::string& path, const std::filesystem::path& folder) {
    const std::string prefix = (folder / "").string();
    return toQString(path.starts_with(prefix) ? path.substr(prefix.size()) : path);
}

Passage modelPassage(const ModelSettings& model, const std::filesystem::path& folder) {
    QStringList notes;
    if (model.revision != "main") notes << "revision " + toQString(model.revision);
    if (model.dtype != "auto") notes << toQString(model.dtype);
    if (model.quantization != "none") notes << toQString(model.quantization);
    return {"Model", withinFolder(model.name, folder), notes.join(", ")};
}

Passage dataPassage(const DataSettings& data, const std::filesystem::path& folder) {
    QString heldOut = "nothing held out";
    if (data.eval) heldOut = "held out: " + withinFolder(data.eval->path, folder);
    if (data.evalFraction > 0) heldOut = "held out: " + QString::number(100 * data.evalFraction) + "% of it";
    return {"Data", withinFolder(data.train.path, folder), heldOut};
}

Passage methodPassage(const Project& project, const std::filesystem::path& folder) {
    const bool lora = project.lora.rank > 0;
    const double rate = project.optimizer.learningRate.value_or(autoLearningRate(lora));
    QStringList notes{toQString(project.objective.lossType) + " loss", "learning rate " + formatFigure(rate)};
    if (project.objective.beta > 0) notes << "KL weight " + formatFigure(project.objective.beta);
    if (const auto& adapter = project.adapter.name) {
        return {"Method", "GRPO, LoRA from " + withinFolder(*adapter, folder), notes.join(", ")};
    }
    return {"Method", lora ? "GRPO, LoRA rank " + QString::number(project.lora.rank) : "GRPO, every weight",
            notes.join(", ")};
}

Passage rewardsPassage(const std::vector<RewardSettings>& rewards) {
    QStringList lines;
    for (const auto& reward : rewards) {
        QString line = toQString(reward.name);
        if (reward.name != reward.type) line += " (" + toQString(reward.type) + ')';
        if (reward.weight != 1) line += " × " + formatFigure(reward.weight);
        lines << line;
    }
    return {rewards.size() == 1 ? "Reward" : "Rewards", lines.join('\n'), {}};
}

Passage stepsPassage(const Project& project) {
    const RolloutSettings& rollout = project.rollout;
    return {"Steps", QString::number(project.run.steps),
            counted(rollout.promptsPerStep, "prompt") + " × " + counted(rollout.groupSize, "completion") +
                " of up to " + counted(rollout.maxTokens, "token")};
}

}  // namespace

void ProjectModel::open(command::Source source) {
    source.path = toPath(QDir::current().absoluteFilePath(toQString(source.path)));
    source_ = std::move(source);
    reload();
}

void ProjectModel::reload() {
    if (!source_) return;
    project_.reset();
    error_.clear();
    try {
        project_ = loadProject(source_->path, source_->overrides);
    } catch (const std::exception& error) {
        error_ = QString::fromUtf8(error.what());
    }
    Q_EMIT changed();
}

QString ProjectModel::name() const {
    if (project_) return toQString(project_->name);
    return source_ ? toQString(source_->path.filename()) : QString();
}

Passages ProjectModel::summary() const {
    if (!source_) return {};
    const auto folder = source_->path.parent_path();
    Passages passages;
    if (project_) {
        passages = {modelPassage(project_->model, folder), dataPassage(project_->data, folder),
                    methodPassage(*project_, folder), rewardsPassage(project_->rewards), stepsPassage(*project_)};
    }
    if (!source_->overrides.empty()) {
        passages.push_back({"Set on the command line", toQString(join(source_->overrides, "\n")), {}});
    }
    passages.push_back({"File", toQString(source_->path.filename()), toQString(folder)});
    return passages;
}

}  // namespace cohort
