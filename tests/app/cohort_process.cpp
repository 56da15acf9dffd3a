#include "app/cohort_process.h"

#include <QTcpSocket>

namespace cohort::testing {

std::string CohortProcess::closedEndpoint() {
    static const auto* const socket = [] {
        auto* bound = new QTcpSocket(QCoreApplication::instance());
        bound->bind(QHostAddress::LocalHost);
        return bound;
    }();
    return concat("http://127.0.0.1:", socket->localPort());
}

void writeQuickProject(const Scratch& scratch, const std::string& rewards) {
    std::string rows;
    for (int i = 0; i < 5; ++i) rows += dumpJson({{"prompt", concat("count to ", i)}, {"answer", i}}) + '\n';
    scratch.write("train.jsonl", rows);
    scratch.write("p.yaml", concat(R"(
name: quick
model: {name: "builtin:tiny"}
lora: {rank: 2}
data: {train: train.jsonl, eval: "builtin:copy", max_eval_rows: 4}
rollout: {prompts_per_step: 2, group_size: 6, max_tokens: 6}
optimizer: {learning_rate: 1.0e-2}
run: {steps: 6, checkpoint_every: 2, eval_every: 4, threads: 2}
rewards: )",
                                   rewards, '\n'));
}

}  // namespace cohort::testing
