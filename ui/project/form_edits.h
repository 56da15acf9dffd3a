#pragma once

#include "ui/project/form_state.h"

// What the form writes into a project's text.

namespace cohort {

/// The project's text with the editor's `values` in the field. Empty ones remove it.
std::string withFieldValues(const std::string& text, const FormField& field, const QStringList& values);

/// With one more reward, under a name that no other has.
std::string withNewReward(const std::string& text, const std::string& type);

/// With `section.key=VALUE` written into it.
std::string withAssignment(const std::string& text, const std::string& assignment);

}  // namespace cohort
