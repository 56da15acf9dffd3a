#include "records/project/project_file.h"

#include <QDir>
#include <QProcess>
#include <QScopeGuard>

#include <bit>
#include <clocale>
#include <cmath>

#include "core/base/random.h"
#include "records/project/examples.h"
#include "records/project/settings/setting.h"
#include "support/testing.h"

namespace cohort {
namespace {

const std::string kSmallest = "model: {name: owner/model}\ndata: {train: train.jsonl}\nrewards: [{type: math}]\n";

const std::string kFullExample = R"(format: 1
name: gsm8k
seed: 42
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct   # hub id, folder, or builtin:tiny
  revision: main
  dtype: auto
  quantization: none
  attention: auto
  chat_template: null
  gradient_checkpointing: auto
lora: {rank: 16, alpha: 32, targets: all-linear}
data:
  train: train.jsonl
  eval: test.jsonl
  prompt_column: question
  answer_column: answer
  system_prompt: null
  chat: auto
  max_prompt_tokens: null
  shuffle: true
rollout: {prompts_per_step: 2, group_size: 8, max_tokens: 64, min_tokens: 0, temperature: 1.0, top_p: 1.0, top_k: 0, stop: []}
rewards:
  - {type: math, weight: 1.0}
  - {type: python, file: rewards.py, function: tidy, weight: 0.2, python: .venv/bin/python}
objective: {loss_type: dapo, beta: 0.0, epsilon: 0.2, scale_rewards: group, num_iterations: 1}
optimizer: {learning_rate: 1e-4, lr_scheduler_type: constant, warmup_steps: 0, weight_decay: 0.0, max_grad_norm: 1.0}
run: {steps: 100, checkpoint_every: 20, keep_checkpoints: 3, eval_every: 20, device: auto, threads: auto, micro_batch_tokens: auto, memory_limit: auto}
)";

struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
};

}  // namespace

class ProjectFileTest : public QObject {
    Q_OBJECT

    testing::Scratch scratch_;
    std::filesystem::path folder_ = std::filesystem::canonical(scratch_.path());

    Project load(const std::string& text, const std::vector<std::string>& overrides = {}) {
        return loadProject(scratch_.write("p.yaml", text), overrides);
    }
    Project with(const std::string& assignment) { return load(kSmallest, {assignment}); }
    Project reloaded(const Project& project) { return load(projectToYaml(project, folder_)); }

private Q_SLOTS:
    void aPresetSetsTheKeysThatAreNotWritten() {
        const Project project = load(kSmallest, {"objective.preset=xdr_grpo", "objective.xdr_tau=0.5"});
        for (const ObjectiveSettings& objective : {project.objective, reloaded(project).objective}) {
            QCOMPARE(concat(objective.lossType, ' ', objective.scaleRewards, ' ', objective.xdrTau.value_or(0)),
                     std::string("dr_grpo none 0.5"));
        }
        for (const char* key : {"objective.preset=cispo", "objective.loss_type=cispo"})
            QCOMPARE(with(key).objective.upperEpsilon(), 5.0);
        Project blank;
        for (const Setting& row : settingsOf(blank)) {
            if (row.key != "objective.preset") continue;
            for (const std::string& name : row.choices)
                QCOMPARE(reloaded(with("objective.preset=" + name)).objective.preset, std::string("none"));
        }
        VERIFY_BAD_INPUT(load(projectToYaml(project, folder_), {"objective.preset=sapo"}), "would do nothing",
                         "objective.loss_type=sapo");
    }

    void anObjectiveKeyWithNoEffectIsRefused() {
        const auto both = [&](const std::string& a, const std::string& b) {
            return load(kSmallest, {"objective." + a, "objective." + b});
        };
        VERIFY_BAD_INPUT(with("objective.sapo_temperature_neg=2"), "sapo_temperature_neg", "loss_type is sapo");
        VERIFY_BAD_INPUT(both("loss_type=cispo", "delta=2"), "objective.delta", "cispo");
        VERIFY_BAD_INPUT(both("preset=gspo", "loss_type=vespo"), "objective.epsilon", "objective.preset");
        VERIFY_BAD_INPUT(both("scale_rewards=none", "multi_objective_aggregation=normalize_then_sum"), "scale_rewards");
        VERIFY_BAD_INPUT(both("entropy_coef=0.1", "maxent_alpha=0.1"), "maxent_alpha", "entropy_coef");
        VERIFY_BAD_INPUT(both("preset=maxent_listwise", "xdr_tau=1"), "objective.xdr_tau", "maxent_listwise");
        VERIFY_BAD_INPUT(both("preset=maxent_listwise", "maxent_tau_lr=1"), "maxent_target_weight_entropy is set");
        VERIFY_BAD_INPUT(both("beta=0.1", "kl_target=0.1"), "objective.kl_target", "kl_horizon");
        VERIFY_BAD_INPUT(both("beta=0.1", "sync_ref_model=true"), "objective.sync_ref_model", "lora.rank");
        VERIFY_BAD_INPUT(with("objective.sync_ref_model=true"), "beta is above 0");
        VERIFY_BAD_INPUT(both("use_adaptive_entropy=true", "entropy_coef_min=2"), "entropy_coef_max (1)");
        QCOMPARE(both("loss_type=sapo", "epsilon=0.2").objective.lossType, std::string("sapo"));
    }

    void loadsTheFullExample() {
        const Project project = load(kFullExample);
        QCOMPARE(project.name, std::string("gsm8k"));
        QCOMPARE(project.model.name, std::string("HuggingFaceTB/SmolLM2-135M-Instruct"));
        QCOMPARE(project.data.eval.value().path, (folder_ / "test.jsonl").string());
        QCOMPARE(project.optimizer.learningRate.value(), 1e-4);
        QVERIFY(!project.run.threads && !project.data.chat && !project.data.systemPrompt &&
                !project.model.chatTemplate);
        const RewardSettings& tidy = project.rewards.at(1);
        QCOMPARE(tidy.name, std::string("tidy"));
        QCOMPARE(tidy.python, (folder_ / ".venv/bin/python").string());
        QVERIFY(tidy.file == folder_ / "rewards.py" && tidy.workingFolder == folder_);

        const Json flat = projectToJson(project, folder_);
        QVERIFY(flat.at("rewards.tidy.weight") == 0.2 && flat.at("run.threads") == "auto" &&
                flat.at("data.train") == "train.jsonl");
        QVERIFY(!flat.contains("rewards.math.file"));
        QVERIFY(projectToJson(reloaded(project)) == projectToJson(project));
    }

    void loadsFilesAsEditorsSaveThem() {
        const QString text = QString::fromStdString("name: é\n" + kSmallest).replace("\n", "\r\n");
        const std::string wide(reinterpret_cast<const char*>(text.utf16()), text.size() * 2);
        for (const auto& content :
             {"\xEF\xBB\xBF" + text.toStdString(), "\xFF\xFE" + wide, "---\n" + text.toStdString() + "...\n"}) {
            QCOMPARE(load(content).name, std::string("é"));
        }
        QCOMPARE(load(kSmallest + "lora:\n").name, std::string("p"));
        const Project merged =
            load("model: {name: m}\ndata: {train: t}\nrewards:\n- &a {type: exact, weight: 2}\n- {<<: *a, name: b}\n");
        QCOMPARE(merged.rewards.at(1).weight, 2);
    }

    void normalisesSpellings() {
        for (const char* word : {"bfloat16", "bf16-mixed"})
            QCOMPARE(with(concat("model.dtype=", word)).model.dtype, std::string("bf16"));
        for (const char* word : {"float16", "16", "16-mixed"})
            QCOMPARE(with(concat("model.dtype=", word)).model.dtype, std::string("fp16"));
        for (const char* word : {"float32", "32", "32-true"})
            QCOMPARE(with(concat("model.dtype=", word)).model.dtype, std::string("fp32"));
        for (const char* word : {"sdpa", "flash_attention_2"})
            QCOMPARE(with(concat("model.attention=", word)).model.attention, std::string("auto"));
        QCOMPARE(with("model.dtype=32").model.dtype, std::string("fp32"));
        QCOMPARE(with("objective.scale_rewards=False").objective.scaleRewards, std::string("none"));
        QCOMPARE(with("run.steps=1e3").run.steps, 1000);
        QCOMPARE(with("run.steps=10_000").run.steps, 10000);
        QCOMPARE(with("seed=9223372036854775807").seed, INT64_MAX);
        QCOMPARE(with("model.revision=0123e4").model.revision, std::string("0123e4"));
        QCOMPARE(with("run.device=cuda:1").run.device, std::string("cuda:1"));
        QCOMPARE(with("data.system_prompt='null'").data.systemPrompt.value(), std::string("null"));
    }

    void templateVariablesKeepTheirTypes() {
        const std::string key = "model.template_variables";
        QVERIFY(load(kSmallest).model.templateVariables == Json::object());
        const Project project = load(
            kSmallest, {key + "={a: False, b: 'false', c: 3, d: !!str 3, e: 2.0, f: [no, null, {g: nan}], h: 1, i: ''}",
                        key + ".h=high", key + ".j=1e-7"});
        const std::string expected =
            "{'a':false,'b':'false','c':3,'d':'3','e':2.0,'f':[false,null,{'g':'nan'}],"
            "'h':'high','i':'','j':1e-07}";
        for (const Project& each : {project, reloaded(project)}) {
            std::string seen = dumpJson(each.model.templateVariables);
            std::replace(seen.begin(), seen.end(), '"', '\'');
            QCOMPARE(seen, expected);
        }
        QVERIFY(with(key + ".enable_thinking=false").model.templateVariables == Json({{"enable_thinking", false}}));
        QVERIFY(load(kSmallest, {key + ".a=1", key + "=null"}).model.templateVariables == Json::object());
        VERIFY_BAD_INPUT(with(key + "=[a]"), key, "not a map");
        VERIFY_BAD_INPUT(with(key + "={a:false}"), key, "space after the colon");
        VERIFY_BAD_INPUT(with("model.chat_template_kwargs={a: 1}"), key);
    }

    void pointsUnknownKeysToTheNearestKnownOne() {
        VERIFY_BAD_INPUT(load(kSmallest + "optimizer:\n  lerning_rate: 1\n"), "p.yaml:5", "optimizer.lerning_rate",
                         "\"optimizer.learning_rate\"");
        VERIFY_BAD_INPUT(load(kSmallest + "run: {temperature: 1}"), "p.yaml:4", "\"rollout.temperature\"");
        VERIFY_BAD_INPUT(load(kSmallest + "steps: 1"), "\"run.steps\"");
        VERIFY_BAD_INPUT(load(kSmallest + "run.steps: 1"), "indented under run:");
        VERIFY_BAD_INPUT(load(kSmallest + "optimiser: {}"), "\"optimizer\"");
        VERIFY_BAD_INPUT(with("rollout.num_generations=4"), "--set rollout.num_generations", "rollout.group_size");
        VERIFY_BAD_INPUT(with("rewards.math.wieght=1"), "\"rewards.math.weight\"");
        VERIFY_BAD_INPUT(with("rewards.math.pattern=a"), "regex rewards, not of math");
    }

    void refusesBadValues() {
        VERIFY_BAD_INPUT(load(kSmallest + "rollout:\n  top_p: 1.5\n"), "p.yaml:5", "rollout.top_p", "out of range",
                         "at most 1");
        VERIFY_BAD_INPUT(load(kSmallest + "run:\n  steps:\n\nseed: 1"), "p.yaml:5", "run.steps has no value");
        VERIFY_BAD_INPUT(load(kSmallest + "run: 5"), "p.yaml:4", "section");
        for (const std::string steps : {"many", "1.5", "0", "99999999999", "1e300", "[1]", "nan", "1,000"}) {
            VERIFY_BAD_INPUT(with("run.steps=" + steps), "run.steps cannot be", "whole number");
        }
        VERIFY_BAD_INPUT(with("objective.beta=inf"), "objective.beta");
        VERIFY_BAD_INPUT(with("rollout.group_size=1"), "comparing samples", "at least 2");
        VERIFY_BAD_INPUT(with("rollout.min_tokens=65"), "above rollout.max_tokens (64)");
        VERIFY_BAD_INPUT(with("rollout.stop=['']"), "rollout.stop");
        VERIFY_BAD_INPUT(with("lora.targets=[]"), "nothing would be trained");
        VERIFY_BAD_INPUT(with("model.dtype=fp8"), "fp8", "auto, bf16, fp16, fp32");
        for (const char* size : {"8", "lots", "''"}) VERIFY_BAD_INPUT(with(concat("run.memory_limit=", size)), "12GB");
        VERIFY_BAD_INPUT(with("run.device=gpu"), "cuda:N");
        VERIFY_BAD_INPUT(with("data.shuffle=maybe"), "true or false");
        VERIFY_BAD_INPUT(with("data.system_prompt=Answer: briefly"), "quotes");
        VERIFY_BAD_INPUT(load(kFullExample, {"data.eval_fraction=0.1"}), "data.eval_fraction and data.eval");
        VERIFY_BAD_INPUT(load(kFullExample, {"data.split_seed=1"}), "data.split_seed", "data.eval_fraction");
        VERIFY_BAD_INPUT(with("data.train=builtin:sums"), "builtin:arithmetic");
        VERIFY_BAD_INPUT(with("data.train={path: 'builtin:copy', config: main}"), "has no config");
        VERIFY_BAD_INPUT(with("data.train={path: openai/gsm8k, split: 'train[:101%]'}"), "not a split");
        VERIFY_BAD_INPUT(with("name=../up"), "folder");
    }

    void refusesBadRewardsAndMissingKeys() {
        VERIFY_BAD_INPUT(load(""), "p.yaml", "model.name is missing");
        VERIFY_BAD_INPUT(load("model: {name: m}\ndata: {}"), "p.yaml:2", "data.train is missing");
        VERIFY_BAD_INPUT(load("model: {name: m}\ndata: {train: t}"), "rewards is missing");
        VERIFY_BAD_INPUT(with("rewards=[]"), "at least one");
        VERIFY_BAD_INPUT(with("rewards=[{type: http}]"), "rewards.http.url is missing");
        VERIFY_BAD_INPUT(with("rewards=[{type: http, url: 'http://me:pw@localhost'}]"), "password", "token_env");
        VERIFY_BAD_INPUT(with("rewards=[{type: http, token_env: sk-123}]"), "name of an environment variable");
        VERIFY_BAD_INPUT(with("rewards=[math]"), "{type: math");
        VERIFY_BAD_INPUT(with("rewards=[{weight: 1}]"), "rewards.type is missing");
        VERIFY_BAD_INPUT(with("rewards=[{type: maths}]"), "one of math");
        VERIFY_BAD_INPUT(with("rewards=[{type: math}, {type: math}]"), "two rewards are named \"math\"");
        VERIFY_BAD_INPUT(with("rewards=[{type: python, function: f}]"), "rewards.f.file is missing");
        VERIFY_BAD_INPUT(with("rewards=[{type: regex, pattern: '('}]"), "rewards.regex.pattern");
    }

    void aRewardKeyFollowsItsType() {
        const Project project =
            with("rewards=[{type: cosine, max_len: 9, unit: characters}, {type: repetition, unit: words}]");
        QCOMPARE(project.rewards.at(0).maxLength, 9);
        QCOMPARE(project.rewards.at(1).unit, std::string("words"));
        VERIFY_BAD_INPUT(with("rewards=[{type: repetition, unit: characters}]"), "rewards.repetition.unit", "words");
        VERIFY_BAD_INPUT(with("rewards=[{type: repetition, max_penalty: 1}]"), "rewards.repetition.max_penalty");
        VERIFY_BAD_INPUT(with("rewards=[{type: cosine}]"), "rewards.cosine.max_len is missing");
    }

    void refusesBrokenYaml() {
        VERIFY_BAD_INPUT(load("new_key: 1\nformat: 2\n"), "p.yaml:2", "newer");
        VERIFY_BAD_INPUT(load(kSmallest + "seed: 1\nseed: 2\n"), "p.yaml:5", "duplicate key \"seed\"", "p.yaml:4");
        VERIFY_BAD_INPUT(load("# old Mac\rmodel:\r  name: a: b\r"), "p.yaml:3", "not valid YAML");
        VERIFY_BAD_INPUT(load("```yaml\n" + kSmallest + "```\n"), "remove the ``` lines");
        VERIFY_BAD_INPUT(load("format:\u00A01\n" + kSmallest), "line 1 has a no-break space");
        VERIFY_BAD_INPUT(load("model:\n  name: a: b\n"), "p.yaml:2", "not valid YAML");
        VERIFY_BAD_INPUT(load(kSmallest + "name: \"open\nseed: 1\n"), "not valid YAML");
        VERIFY_BAD_INPUT(load(kSmallest + "name: \"\\d\"\n"), "single quotes");
        VERIFY_BAD_INPUT(load(kSmallest + "---\nseed: 1\n"), "second YAML document");
        VERIFY_BAD_INPUT(load("just text"), "not a project");
        VERIFY_BAD_INPUT(load(","), "p.yaml");
        VERIFY_BAD_INPUT(load("a: &a [*a]"), "itself");
        VERIFY_BAD_INPUT(load(std::string(10'000, '[')), "p.yaml");
        std::string bomb = "a0: &a0 [x, x]\n";
        for (int i = 1; i < 60; ++i) bomb += concat('a', i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
        VERIFY_BAD_INPUT(load(bomb), "aliases");
    }

    void damagedFilesLoadOrAreBadInput() {
        constexpr std::string_view kNoise = ":-,[]{}&*!|>'\"#\n\t ?0";
        for (int i = 0; i < 300; ++i) {
            const RandomKey key = RandomKey(3, Purpose::Task).with(i);
            std::string text = kFullExample;
            text[key.below(0, std::ssize(text))] = kNoise[key.below(1, std::ssize(kNoise))];
            if (i % 3 == 0) text.resize(key.below(2, std::ssize(text)));
            try {
                File(scratch_ / "noise.yaml", File::Mode::Replace).write(text);
                loadProject(scratch_ / "noise.yaml");
            } catch (const Error& error) {
                QVERIFY2(error.kind() == Error::Kind::BadInput, error.what());
            }
        }
    }

    void overridesApplyInOrder() {
        const Project project = load(
            kFullExample, {"run.steps=5", "run.steps=7", "rewards.tidy.weight=3", "lora={rank: 4}", "data.eval=null",
                           "data.train=builtin:copy", "data.train.split=test", "rollout.stop=[\"\\n\", a=b]"});
        QCOMPARE(project.run.steps, 7);
        QCOMPARE(project.rewards.at(1).weight, 3);
        QCOMPARE(project.lora.rank, 4);
        QVERIFY(!project.data.eval);
        QCOMPARE(reloaded(project).data.train.split, std::string("test"));
        QCOMPARE(join(project.rollout.stop), std::string("\n, a=b"));
        VERIFY_BAD_INPUT(with("run.steps"), "section.key=VALUE");
        VERIFY_BAD_INPUT(with("rewards.tidy.weight=1"), "no reward is named \"tidy\"", "\"math\"");
        VERIFY_BAD_INPUT(with("rewards.weight=1"), "rewards.NAME.key");
    }

    void loraSettingsWaitForAnAdapterUnlessWritten() {
        const Json fresh = projectToJson(with("lora.rank=auto"));
        QVERIFY(fresh.at("lora.rank") == 16 && fresh.at("lora.alpha") == 32);
        const Json waiting = projectToJson(reloaded(with("lora={adapter: owner/tuned, rank: 16}")));
        QVERIFY(waiting.at("lora.rank") == 16 && waiting.at("lora.alpha") == "auto" &&
                waiting.at("lora.targets") == "auto");
        QCOMPARE(with("lora.adapter=./tuned").adapter.name.value(), (folder_ / "tuned").string());
        VERIFY_BAD_INPUT(with("lora.adapter_revision=v2"), "lora.adapter is on the hub");
        VERIFY_BAD_INPUT(with("lora={adapter: ./tuned, adapter_revision: v2}"), "lora.adapter is on the hub");
    }

    void resolvesPaths() {
        std::filesystem::create_directories(folder_ / "models/small");
        QCOMPARE(with("model.name=models/small").model.name, (folder_ / "models/small").string());
        QCOMPARE(with("model.name=./absent/").model.name, (folder_ / "absent").string());
        QCOMPARE(with("model.name=models/absent").model.name, std::string("models/absent"));
        QCOMPARE(with("model.name=builtin:tiny").model.name, std::string("builtin:tiny"));
        QCOMPARE(with("data.train=~/a.jsonl").data.train.path, QDir::home().filePath("a.jsonl").toStdString());
        QVERIFY(chatTemplateFile(with("model.chat_template=t.jinja").model) == folder_ / "t.jinja");
        QVERIFY(!chatTemplateFile(with("model.chat_template='{{ a }}/b'").model));

        std::filesystem::create_symlink(scratch_.write("real-python", ""), folder_ / "python");
        const Project linked = load(kFullExample, {"rewards.tidy.python=./python"});
        QCOMPARE(reloaded(linked).rewards.at(1).python, (folder_ / "python").string());
        QCOMPARE(load(kFullExample, {"rewards.tidy.python=python"}).rewards.at(1).python, std::string("python"));
    }

    void aRunFolderCanBeMoved() {
        Project project = load(kFullExample);
        project.rewards.at(1).file = folder_ / "run/inputs/rewards.py";
        const Project moved =
            loadProject(scratch_.write("moved/project.yaml", projectToYaml(project, folder_ / "run")));
        QVERIFY(moved.rewards.at(1).file == folder_ / "moved/inputs/rewards.py");
        QVERIFY(moved.rewards.at(1).workingFolder == folder_);
        QCOMPARE(moved.data.train.path, project.data.train.path);
        QCOMPARE(moved.name, std::string("gsm8k"));
    }

    void savedStringsReadBackTheSame() {
        Project project = load(kSmallest);
        project.data.systemPrompt = "";
        project.rollout.stop = {"null",    "~",
                                "No",      "on",
                                "1e3",     "010",
                                "1:30",    "2024-01-01",
                                " a ",     "a: b",
                                "#",       "- x",
                                "\"'\\",   "\r\n\t",
                                "é😀",      "\xC2\x85\xC2\xA0\xE2\x80\xA8\x7F",
                                "\uFEFFa", std::string("a\0b", 3),
                                "<<",      "auto"};
        project.optimizer.learningRate = 1e-7;
        QVERIFY(projectToJson(reloaded(project)) == projectToJson(project));

        QProcess python;
        python.start("python3",
                     {"-c", "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1], 'rb'))))",
                      QString::fromStdString((scratch_ / "p.yaml").string())});
        if (!python.waitForFinished() || python.readAllStandardError().contains("No module"))
            QSKIP("PyYAML is not installed");
        const Json seen = Json::parse(python.readAllStandardOutput().toStdString());
        QVERIFY(seen.at("rollout").at("stop") == Json(project.rollout.stop));
        QVERIFY(seen.at("optimizer").at("learning_rate") == 1e-7);
    }

    void numbersSurviveADecimalCommaLocale() {
        // Few machines have a German locale installed, but most can compile one.
        const auto compiled = QString::fromStdString((scratch_ / "de_DE").string());
        QProcess::execute("localedef", {"-i", "de_DE", "-f", "ISO-8859-1", compiled});
        qputenv("LOCPATH", scratch_.path().c_str());
        const std::string oldC = std::setlocale(LC_ALL, nullptr);
        const std::locale oldCpp = std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
        const auto restore = qScopeGuard([&] {
            qunsetenv("LOCPATH");
            std::locale::global(oldCpp);
            std::setlocale(LC_ALL, oldC.c_str());
        });
        if (std::setlocale(LC_NUMERIC, "de_DE") == nullptr) qInfo("only the C++ locale has a decimal comma");

        Project project = load(kSmallest + "optimizer: {learning_rate: 1e-7, weight_decay: 0.25}\nrun: {steps: 12000}");
        const std::string yaml = projectToYaml(project, folder_);
        for (const char* line : {"learning_rate: 1.0e-07\n", "weight_decay: 0.25\n", "steps: 12000\n"}) {
            QVERIFY2(yaml.find(line) != std::string::npos, line);
        }
        QVERIFY(reloaded(project).optimizer.learningRate == 1e-7);
        for (int i = 0; i < 30; ++i) {
            project.rewards[0].weight = std::bit_cast<double>(RandomKey(4, Purpose::Task).bits(i));
            if (std::isnormal(project.rewards[0].weight))
                QVERIFY(reloaded(project).rewards[0].weight == project.rewards[0].weight);
        }
    }

    void examplesLoadAndNeverOverwrite() {
        QCOMPARE(exampleNames().front(), std::string("arithmetic"));
        for (const auto& name : exampleNames()) {
            const auto file = folder_ / "examples" / (name + ".yaml");
            writeExample(name, file);
            QCOMPARE(readFile(file), readFile(COHORT_SOURCE_DIR "/resources/examples/" + name + ".yaml"));
            const Project example = loadProject(file);
            QVERIFY(!example.rewards.empty() || example.environment.exists());
            VERIFY_BAD_INPUT(writeExample(name, file), "already exists");
        }
        VERIFY_BAD_INPUT(writeExample("none", folder_ / "none.yaml"), "arithmetic");
    }

    void anExampleBringsItsCodeAndKeepsTheUsers() {
        const auto code = folder_ / "with code" / "rewards.py";
        writeExample("python-reward", folder_ / "with code" / "a.yaml");
        QCOMPARE(readFile(code), readFile(COHORT_SOURCE_DIR "/resources/examples/rewards.py"));
        writeExample("python-reward", folder_ / "with code" / "b.yaml");
        writeFileAtomically(code, "mine");
        VERIFY_BAD_INPUT(writeExample("python-reward", folder_ / "with code" / "c.yaml"), "rewards.py",
                         "already exists");
        QVERIFY(readFile(code) == "mine" && !std::filesystem::exists(folder_ / "with code" / "c.yaml"));
    }

    void theReferencePageIsUpToDate() {
        const std::filesystem::path page = COHORT_SOURCE_DIR "/docs/reference/settings.md";
        if (qEnvironmentVariableIsSet("COHORT_UPDATE_DOCS")) writeFileAtomically(page, settingsReference());
        QVERIFY2(readFile(page) == settingsReference(), "run COHORT_UPDATE_DOCS=1 build/bin/test_project");
    }
};
COHORT_TEST(ProjectFileTest)

}  // namespace cohort

#include "project_file_test.moc"
