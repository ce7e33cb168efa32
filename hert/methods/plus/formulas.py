"""The steps of hert_plus that a new object takes. They work on NumPy arrays and on tensors alike, so that a
search need not import torch."""

import inspect
import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from hert.methods.settings import HertPlusSettings

Array = Any  # np.ndarray or torch.Tensor


def placed(features: Sequence[Array], mean: Array, projection: Array, weights: Array) -> Array:
    """Unit rows whose dot product is the weighted mean of the modalities' cosines."""
    ends = accumulate(values.shape[1] for values in features)
    own = [slice(end - values.shape[1], end) for end, values in zip(ends, features, strict=True)]
    modalities = [unit((unit(x) - mean[at]) @ projection[at]) for x, at in zip(features, own, strict=True)]
    return joined(modalities, weights)


def joined(modalities: Sequence[Array], weights: Array) -> Array:
    library = _library(weights)
    weighted = [points * root for points, root in zip(modalities, library.sqrt(weights), strict=True)]
    return library.concatenate(weighted, axis=1)


def edge_size(settings: HertPlusSettings) -> int:
    """Past this rank a member's weight would be under 1%."""
    return 1 + math.ceil(4.6 * settings.neighbourhood)


def membership(rank: Array, cosine: Array, settings: HertPlusSettings) -> Array:
    """exp(-rank / neighbourhood) max(cosine, 0).

    Ranks adapt to a class's density. The cosine leaves alone an object that is like nothing else.
    """
    return _library(cosine).exp(-rank / settings.neighbourhood) * cosine.clip(min=0)


def attached(own: Array, weights: Array, neighbours: Array, settings: HertPlusSettings) -> Array:
    """The embeddings of newcomers, from their neighbours' (N x k x width) and those neighbours' `membership`.

    A newcomer keeps more of itself than they do: they have not heard from it, so nothing else speaks for it.
    """
    return own + settings.diffusion / 2 * (weights[:, :, None] * neighbours).sum(axis=1)


def unit(rows: Array) -> Array:
    return rows / _library(rows).linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-12)


def _library(array: Array) -> Any:
    return inspect.getmodule(type(array))
