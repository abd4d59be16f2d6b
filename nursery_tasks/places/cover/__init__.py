"""Finding every business in an area, through searches that each show only so many. Pure."""

from nursery_tasks.places.cover.answer import Answer, Dot
from nursery_tasks.places.cover.behaviour import Behaviour
from nursery_tasks.places.cover.cover import Cover, Ground
from nursery_tasks.places.cover.patch import Patch
from nursery_tasks.places.cover.plane import Box, Disc

__all__ = ["Answer", "Behaviour", "Box", "Cover", "Disc", "Dot", "Ground", "Patch"]
