"""Grey views that are mostly blank -> tokens. It takes NumPy's arrays and torch's alike.

The blank patches of each region of a view become one token. It counts in attention for as many patches as
it stands for, since adding log(n) to a key's score equals repeating the key n times.
"""

from collections.abc import Callable
from typing import Any

WHITE = 255


def tokens_of(
    library: Any,
    images: Any,
    kernel: Any,
    positions: Any,
    regions: Any,
    stand_in: Callable[[Any], Any] = lambda shares: shares,
) -> tuple[Any, Any]:
    """A token for each patch and each region, and how many patches it stands for, which may be none.

    `images` is N x size x size, as floats. `kernel` is patch x patch x d, and `positions` has a row for each
    patch. `regions` has a row for each region, with a 1 for each patch that may be merged into it.
    A region's token is the mean of its blank patches, unless `stand_in` gives them other shares.
    """
    count, patch, side = len(images), len(kernel), images.shape[1] // len(kernel)
    patches = images.reshape(count, side, patch, side, patch).swapaxes(2, 3).reshape(count, side * side, -1)
    tokens = patches / WHITE @ kernel.reshape(patch * patch, -1) + positions
    members = regions * (patches == WHITE).all(2)[:, None]
    sizes = members.sum(2)
    merged = stand_in(members / sizes.clip(1)[..., None]) @ tokens
    return library.concatenate([tokens, merged], 1), library.concatenate([1 - members.sum(1), sizes], 1)
