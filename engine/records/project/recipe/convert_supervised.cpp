// An SFT recipe becomes a warm start with no GRPO after it.
#include "records/project/recipe/conversion.h"

namespace cohort {

void convertSupervised(Conversion& recipe) {
    recipe.setSource("warm_start.data", recipe.settings().at("data.train"));
    recipe.set("run.steps", 0);

    const int64_t perProcess =
        recipe.count("per_device_train_batch_size", 8) * recipe.count("gradient_accumulation_steps");
    chooseProcesses(recipe, perProcess, 1);
    const int64_t size = perProcess * recipe.report.processes;
    recipe.mapAs("per_device_train_batch_size", "warm_start.batch_size", size);
    recipe.mapped("gradient_accumulation_steps", concat("a factor of warm_start.batch_size: ", size));
    convertOptimizer(recipe, "warm_start");
    recipe.notNeeded("shuffle_dataset", "every epoch is shuffled");
    if (recipe.written("lr_scheduler_kwargs"))
        recipe.unsupported("lr_scheduler_kwargs", "the rate falls all the way to 0");
    recipe.map("system_prompt", "data.system_prompt");
    recipe.map("chat_template", "model.chat_template");

    if (!recipe.flag("assistant_only_loss"))
        recipe.differs(
            "only the assistant's tokens are trained, whereas TRL trains every token of a `messages` column");
    recipe.differs("if the prompts are text and not chats, set data.chat to false: TRL applies no template to text");
    if (recipe.written("completion_only_loss") && !recipe.flag("completion_only_loss"))
        recipe.unsupported("completion_only_loss", "a prompt's tokens are never trained");
    recipe.notNeeded("assistant_only_loss completion_only_loss", "only the assistant's tokens are trained");
    if (recipe.flag("packing"))
        recipe.unsupported("packing",
                           "nothing is padded, but warm_start.batch_size counts examples and not packed rows");
    recipe.notNeeded("packing* eval_packing padding_free pad_token", "nothing is padded");
    if (recipe.written("loss_type") && !isAmongKeys(recipe.text("loss_type"), "nll chunked_nll"))
        recipe.unsupported("loss_type", "the loss is the cross-entropy");
    recipe.notNeeded("loss_type", "the loss is the cross-entropy");
    for (const auto& [key, instead] :
         {std::pair("max_length", "no example is cut; those beyond the model's positions are skipped"),
          std::pair("max_seq_length", "no example is cut; those beyond the model's positions are skipped"),
          std::pair("dataset_text_field", "a row needs `messages`, or a prompt and a `completion`"),
          std::pair("chat_template_path", "set model.chat_template to a file; no token is added to the model"),
          std::pair("eos_token", "a reply ends as the chat template ends it")}) {
        if (recipe.written(key)) recipe.unsupported(key, instead);
    }
}

}  // namespace cohort
