"""Finding every business in an area, through searches that each show only so many. Pure."""

from nursery_tasks.places.cover.census import Dot
from nursery_tasks.places.cover.cover import Cover
from nursery_tasks.places.cover.plane import Box, Disc

__all__ = ["Box", "Cover", "Disc", "Dot"]
