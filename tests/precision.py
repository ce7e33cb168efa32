"""Choosing the CPU's precision in a test."""

from unittest.mock import patch

import torch


def bfloat16(has_it):
    """Within this, the CPU seems to have bfloat16 or to lack it. torch emulates it where it must."""
    capabilities = {**torch.cpu.get_capabilities(), "avx512_bf16": has_it}
    return patch.object(torch.cpu, "get_capabilities", lambda: capabilities)
