"""Matrix products in bfloat16, which a CPU that has it computes three or four times as fast."""

import torch


def cpu_has_bfloat16() -> bool:
    """A CPU without these instructions would emulate them, slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def cpu_bfloat16(wanted: bool = True) -> torch.autocast:
    """Products on this thread take bfloat16 if the CPU has it. Weights and losses stay in float32.

    With autocast's cache of converted weights, threads that train at once give results that vary.
    """
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and cpu_has_bfloat16(), cache_enabled=False)
