#include "runner/run_tokenizer.h"

#include "base/error.h"
#include "hub/file_hash.h"
#include "runner/model_assets.h"

namespace cohort {
namespace {

/// Empty for a built-in model.
std::string pinnedTokenizerHash(const Manifest& manifest) {
    const auto found = manifest.hashes.find("model/tokenizer.json");
    return found == manifest.hashes.end() ? std::string() : found->second;
}

}  // namespace

Tokenizer loadRunTokenizer(const ModelSettings& model, const Manifest& manifest, const JobContext& context) {
    const ModelAssets assets(model, context);
    const std::string pinned = pinnedTokenizerHash(manifest);
    const auto file = assets.folder() / "tokenizer.json";
    if (!pinned.empty() && !assets.folder().empty() && sha256OfFile(file, context.stop) != pinned)
        throw badInput(file.string(), "this has changed since the run began", "put back the file that the run used");
    return assets.tokenizer();
}

std::string runTokenizerKey(const ModelSettings& model, const Manifest& manifest) {
    return concat(model.name, '\n', model.revision, '\n', pinnedTokenizerHash(manifest));
}

}  // namespace cohort
