"""Prints how fast PyTorch multiplies large matrices and reads memory, at its best, as one JSON object."""

import argparse
import json
import math
import time
from collections.abc import Callable

import torch

DTYPES = {"bf16": torch.bfloat16, "fp32": torch.float32}


def best_seconds(work: Callable[[], torch.Tensor]) -> float:
    best, end = math.inf, time.perf_counter() + 1.5
    while (began := time.perf_counter()) < end:
        work().view(-1)[0].item()  # Waits for a GPU.
        best = min(best, time.perf_counter() - began)
    return best


def flop_rate(size: int, dtype: torch.dtype) -> float:
    left, right, product = torch.rand(3, size, size, dtype=dtype)
    return 2 * size**3 / best_seconds(lambda: torch.mm(left, right, out=product))


def read_rate() -> float:
    """A gigabyte is more than any cache holds. A product reads several rows at once, which can beat a sum."""
    matrix, vector = torch.ones(2**16, 2**12), torch.ones(2**12)
    return matrix.nbytes / min(best_seconds(matrix.sum), best_seconds(lambda: matrix @ vector))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("dtype", choices=DTYPES)
    parser.add_argument("threads", type=int)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_default_device(options.device)
    flops = max(flop_rate(size, DTYPES[options.dtype]) for size in (1536, 3072))
    print(json.dumps({"flops": flops, "bytes_read": read_rate()}))


if __name__ == "__main__":
    main()
