#pragma once

#include <QString>

#include <filesystem>
#include <functional>

class QDialog;
class QWidget;

namespace cohort {

// Each of these returns at once and deletes itself when closed, so events never arrive inside a nested event loop.

using OnFileChosen = std::function<void(const std::filesystem::path&)>;

void chooseProjectToOpen(QWidget* parent, const std::filesystem::path& folder, OnFileChosen chosen);
void chooseProjectToCreate(QWidget* parent, const std::filesystem::path& suggestion, OnFileChosen chosen);
void chooseExportPath(QWidget* parent, const std::filesystem::path& suggestion, OnFileChosen chosen);

/// Calls `confirmed` if the user would stop the run and quit.
QDialog* askToStopAndQuit(QWidget* parent, std::function<void()> confirmed);

void showProblem(QWidget* parent, const QString& summary, const QString& detail);
void showAbout(QWidget* parent);

/// Hands a file or folder to the desktop's program for it, or says that there is none.
void openWithDesktop(QWidget* parent, const std::filesystem::path& path);

}  // namespace cohort
