"""How many businesses of a trade earlier orders found, square by square. It only steers."""

from collections import Counter
from collections.abc import Iterable

from nursery_tasks.places.cover.answer import Dot

_SQUARE = 64  # under 40 m

# The middle of a square, and its businesses.
Square = tuple[int, int, int]


def squares_of(dots: Iterable[Dot]) -> list[Square]:
    spots = {dot.key: (dot.x // _SQUARE, dot.y // _SQUARE) for dot in dots if dot.placed}
    counts = Counter(spots.values())
    return sorted((x * _SQUARE + _SQUARE // 2, y * _SQUARE + _SQUARE // 2, n) for (x, y), n in counts.items())
