#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"

namespace cohort::jinja {

struct Statement;

/// A Jinja template, read as Transformers reads chat templates. Safe to render from several threads.
/// Every error is bad input that reads `where:line: cause`.
class Template {
public:
    Template(std::string_view source, std::string where);

    /// `variables` is an object. `date`, as YYYY-MM-DD, is what `strftime_now` formats.
    std::string render(const Json& variables, const std::string& date) const;

private:
    std::string where_;
    std::shared_ptr<const Statement> root_;
};

}  // namespace cohort::jinja
