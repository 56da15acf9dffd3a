"""What both sides of the benchmark are asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GROUP_SIZE = 8
LORA_ALPHA = 32
LEARNING_RATE = 1e-6


@dataclass(frozen=True)
class Workload:
    prompts: int
    prompt_tokens: int
    new_tokens: int
    lora_rank: int = 16
    beta: float = 0.0

    def rows(self, steps: int) -> list[dict[str, str]]:
        """Strings of digits. To this model's tokenizer, each digit is one token."""
        count = self.prompts * steps
        return [{"prompt": str(7 ** (1000 + row))[: self.prompt_tokens]} for row in range(count)]


WORKLOADS = {
    "short": Workload(2, 90, 64),
    "long-prompt": Workload(1, 512, 32),
    "long-answer": Workload(1, 64, 384),
    "full": Workload(2, 90, 64, lora_rank=0, beta=0.04),
}


def place_in_group(completions: Sequence[str], **_: object) -> list[float]:
    """No sample gets its group's mean, so none can be skipped."""
    return [float(index % GROUP_SIZE) for index in range(len(completions))]
