#pragma once

#include <QWidget>

#include "ui/models/task.h"
#include "workflow/commands/manual_episode.h"

class QComboBox;
class QMenu;
class QPlainTextEdit;
class QSpinBox;
class QStackedWidget;

namespace cohort {

class Banner;
class EmptyState;
class PlainLabel;
class PlaygroundRunChooser;
class SourceGuard;

/// Lets the user take the model's turns in an episode, to debug the environment and its rewards.
class EpisodePlayground : public QWidget {
public:
    EpisodePlayground(SourceGuard& guard, PlaygroundRunChooser& chooser, QMenu& menu);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QWidget* makeComposer();

    void refresh();
    void startEpisode();
    void send();
    void showTools();
    void showChosenTool();
    void showProgress(ManualEpisode::Progress progress);

    SourceGuard& guard_;
    PlaygroundRunChooser& chooser_;
    QAction* start_;
    QAction* send_;
    QAction* stop_;
    QStackedWidget* above_;
    EmptyState* empty_;
    QPlainTextEdit* transcript_;
    Banner* problem_;
    QSpinBox* row_;
    QSpinBox* seed_;
    QComboBox* tool_;
    PlainLabel* toolHelp_;
    QPlainTextEdit* turn_;
    PlainLabel* status_;

    std::shared_ptr<ManualEpisode> episode_;  ///< Null unless it is the user's turn.
    std::optional<ManualEpisode::Progress> progress_;
    QString argumentsError_;
    Task task_;
};

}  // namespace cohort
