"""Trains a workload with TRL, and writes a JSON line a step to metrics.jsonl in the output folder."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, TrainerCallback
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer
from workloads import GROUP_SIZE, LEARNING_RATE, LORA_ALPHA, MODEL, WORKLOADS, place_in_group


class Stopwatch(TrainerCallback):
    def __init__(self) -> None:
        self.began = 0.0
        self.seconds: list[float] = []

    def on_step_begin(self, *args: Any, **kwargs: Any) -> None:
        self.began = time.perf_counter()

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.seconds.append(time.perf_counter() - self.began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", required=True)
    parser.add_argument("--dtype", required=True)
    for name in ("--steps", "--threads", "--micro-batch"):
        parser.add_argument(name, type=int, required=True)
    options = parser.parse_args()
    workload = WORKLOADS[options.workload]
    torch.set_num_threads(options.threads)

    # Trained weights stay in fp32, as in Cohort. PEFT sees to that for an adapter.
    bf16 = options.dtype == "bf16"
    lora = LoraConfig(r=workload.lora_rank, lora_alpha=LORA_ALPHA, target_modules="all-linear")
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="bfloat16" if bf16 and workload.lora_rank else "float32")
    stopwatch = Stopwatch()
    rewards: list[Any] = [place_in_group]
    trainer = GRPOTrainer(
        model,
        reward_funcs=rewards,
        args=GRPOConfig(
            output_dir=str(options.out),
            max_steps=options.steps,
            per_device_train_batch_size=options.micro_batch,
            gradient_accumulation_steps=workload.prompts * GROUP_SIZE // options.micro_batch,
            num_generations=GROUP_SIZE,
            max_completion_length=workload.new_tokens,
            generation_kwargs={"min_new_tokens": workload.new_tokens},
            beta=workload.beta,
            learning_rate=LEARNING_RATE,
            use_cpu=options.device == "cpu",
            bf16=bf16,
            gradient_checkpointing=False,
            logging_steps=1,
            save_strategy="no",
            report_to=[],
        ),
        train_dataset=Dataset.from_list(workload.rows(options.steps)),
        peft_config=lora if workload.lora_rank else None,
        callbacks=[stopwatch],
    )
    trainer.train()
    lines = zip(trainer.state.log_history, stopwatch.seconds, strict=False)
    text = "".join(json.dumps({**line, "step_time": seconds}) + "\n" for line, seconds in lines)
    (options.out / "metrics.jsonl").write_text(text)


if __name__ == "__main__":
    main()
