"""Search by words or by a photo, through the features of the backbone `siglip`."""

from collections.abc import Callable

import numpy as np

BACKBONE = "siglip"
SEEDS = 50  # the best matches, of which the first few have nearly all the say
SHARPNESS = 4  # a seed's say falls by e with each quarter of a standard deviation below the best
KINSHIP = 3  # standard deviations that a part gains if it is just like the seeds


def with_kinship(
    cosines: np.ndarray, embeddings: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
) -> np.ndarray:
    """The scores of `rows`: their cosines with the words, raised for parts that are like the best matches.

    Words pick out a few clear cases of a kind, and the index's unit `embeddings` know the rest of it.
    """
    seeds, spread = np.argpartition(-cosines, min(SEEDS, len(cosines)) - 1)[:SEEDS], cosines.std() + 1e-9
    typical = np.exp(SHARPNESS * (cosines[seeds] - cosines.max()) / spread) @ embeddings(seeds)
    return cosines[rows] + KINSHIP * spread * (embeddings(rows) @ typical) / np.linalg.norm(typical)


def photo_reader(settings):
    from dataclasses import replace
    from hert.backbones.embedding import embed, load_backbone
    from hert.compute import Compute

    one_view, compute = replace(settings, siglip=replace(settings.siglip, views=1)), Compute.choose("cpu", 1)
    network = load_backbone(BACKBONE, one_view.of_backbones, None, compute)
    return lambda photo: next(embed(network, [photo[None]], compute))
