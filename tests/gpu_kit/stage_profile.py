"""Stage 5: the kernels of a decode step and of an update, and how far each is from the hardware's limit."""

import json
from typing import Any

from .context import Details, FailedError, SkippedError, StageContext, output_of
from .stage_speed import CASES, REHEARSAL_CASES, workload

BYTES_PER_VALUE = 2


def matrix_weights(shape: dict[str, Any]) -> int:
    """The weights that a token is multiplied by, in a dense model with a gated MLP."""
    head_dim = shape.get("head_dim", shape["hidden_size"] // shape["num_attention_heads"])
    layer = 2 * head_dim * (shape["num_attention_heads"] + shape["num_key_value_heads"])
    layer += 3 * shape["intermediate_size"]
    return int(shape["hidden_size"] * (shape["num_hidden_layers"] * layer + shape["vocab_size"]))


def per_head_and_token(shape: dict[str, Any]) -> int:
    """The size of one head, summed over the layers."""
    head_dim = shape.get("head_dim", shape["hidden_size"] // shape["num_attention_heads"])
    return int(shape["num_hidden_layers"] * head_dim)


def decode_bytes(work: dict[str, Any]) -> int:
    """The weights and the KV cache, with every sample at half its length and each prompt stored once."""
    shape = work["shape"]
    tokens = work["prompts"] * (work["prompt_tokens"] + work["group_size"] * work["max_tokens"] // 2)
    cache = tokens * 2 * shape["num_key_value_heads"] * per_head_and_token(shape)
    return int(BYTES_PER_VALUE * (matrix_weights(shape) + cache))


def update_flops(work: dict[str, Any]) -> float:
    """Counts a prompt once. Frozen weights need no gradient of their own, and nothing recomputed is counted."""
    shape, prompt, sample = work["shape"], work["prompt_tokens"], work["max_tokens"]
    sampled = work["prompts"] * work["group_size"] * sample
    weights = (sampled + work["prompts"] * prompt) * matrix_weights(shape)
    weights -= work["prompts"] * prompt * shape["hidden_size"] * shape["vocab_size"]
    pairs = sampled * (prompt + sample / 2) + work["prompts"] * prompt**2 / 2
    return float(4 * weights + 12 * pairs * shape["num_attention_heads"] * per_head_and_token(shape))


def profile(context: StageContext) -> Details:
    work = workload((REHEARSAL_CASES if context.is_rehearsal else CASES)[0], context) | {"profile": True}
    figures = json.loads(output_of(context.run([context.program("shape_bench"), json.dumps(work)])).splitlines()[-1])
    if not figures["fits"]:
        raise SkippedError("It does not fit in this device's memory.")
    rates, decode, update = figures["rates"], figures["decode_step"], figures["update"]
    if not update["kernels"]:
        raise FailedError("The profiler recorded no kernel.")
    return {
        **rates,
        "decode_step_seconds": decode["seconds"],
        "decode_step_over_bound": decode["seconds"] * rates["bytes_per_second"] / decode_bytes(work),
        "update_seconds": update["seconds"],
        "update_share_of_matrix_rate": update_flops(work) / update["seconds"] / rates["flops_per_second"],
        "decode_step_kernels": decode["kernels"],
        "update_kernels": update["kernels"],
    }


def main() -> None:
    context = StageContext.from_arguments()
    context.check("the reference workload", lambda: profile(context))


if __name__ == "__main__":
    main()
