#pragma once

#include <QObject>

#include <optional>

#include "project/project.h"
#include "runner/commands.h"
#include "ui/models/wording.h"

namespace cohort {

/// The open project file, as it was when last read: its settings, or what is wrong with it.
class ProjectModel : public QObject {
    Q_OBJECT

public:
    void open(command::Source source);
    void reload();

    /// Empty until a file is opened.
    const std::optional<command::Source>& source() const { return source_; }

    /// Empty if no file is open, or if it has an error.
    const std::optional<Project>& project() const { return project_; }
    const QString& error() const { return error_; }

    /// The project's name, else the file's, else nothing.
    QString name() const;

    Passages summary() const;

Q_SIGNALS:
    void changed();

private:
    std::optional<command::Source> source_;
    std::optional<Project> project_;
    QString error_;
};

}  // namespace cohort
