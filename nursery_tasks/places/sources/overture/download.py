"""Fetches an area's places from Overture's latest release, through Overture's own library."""

import io
import math
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from nursery_tasks.places.gazetteer import look_up
from nursery_tasks.places.geometry import KM_PER_DEGREE, wrapped
from nursery_tasks.places.sources.overture.extra import load_extra
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line

# A place's radius is only an estimate, and what is not downloaded is missing from every list.
_MARGIN = 1.5
_LEAST_KM = 5
_CONNECT_SECONDS = 15
_REQUEST_SECONDS = 120


class DownloadFailed(Exception):
    """It is not known what the area holds."""


class Box(NamedTuple):
    west: float  # greater than east, if the box crosses the date line
    south: float
    east: float
    north: float

    def __str__(self) -> str:
        return ",".join(f"{edge:.4f}" for edge in self)

    def halves(self) -> list["Box"]:
        if self.west < self.east:
            return [self]
        return [self._replace(east=180), self._replace(west=-180)]


def read_box(typed: str) -> Box:
    """Raises ``BadInput``."""
    try:
        west, south, east, north = map(float, typed.split(","))
        if -90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and west < east:
            return Box(west, south, east, north)
    except ValueError:
        pass
    raise BadInput("--bbox takes WEST,SOUTH,EAST,NORTH in degrees, such as -105.31,39.95,-105.17,40.10.")


def box_around(typed: str, country: str, radius_km: float | None) -> tuple[str, Box]:
    """The name of the town or postcode, and a square around it. Raises ``BadInput``."""
    match = look_up(typed, country, typos=True)
    if match and len(match.areas) > 1:
        raise BadInput(f'"{typed}" may be: {"; ".join(area.label for area in match.areas)}. Name one.')
    area = match.areas[0] if match else None
    if area is None or area.latitude is None or area.longitude is None or not area.radius_km:
        raise BadInput(
            f'"{typed}" is no town or postcode whose position Leadline knows. '
            "Name a town nearby with --radius-km, or give --bbox=WEST,SOUTH,EAST,NORTH."
        )
    up = (radius_km or max(_MARGIN * (area.radius_km or 0), _LEAST_KM)) / KM_PER_DEGREE
    across = up / math.cos(math.radians(area.latitude))
    west, east = (wrapped(area.longitude + side) for side in (-across, across))
    return area.label, Box(west, max(area.latitude - up, -90), east, min(area.latitude + up, 90))


def download(box: Box, path: Path, progress: Callable[[int], None]) -> int:
    """Write GeoParquet to *path*, and count its places. Raises ``DownloadFailed`` or ``MissingExtra``."""
    library = load_extra("overturemaps", "Downloading")
    parquet = load_extra("pyarrow.parquet", "Downloading")
    places = 0
    try:
        readers = []
        for half in box.halves():
            with redirect_stdout(io.StringIO()) as printed:
                reader = library.record_batch_reader(
                    "place", half, connect_timeout=_CONNECT_SECONDS, request_timeout=_REQUEST_SECONDS
                )
            # It prints the cause of some failures and gives None. An empty area gives a reader of nothing.
            if reader is None:
                raise DownloadFailed(printed.getvalue())
            readers.append(reader)
        with parquet.ParquetWriter(path, readers[0].schema) as writer:
            for reader in readers:
                for batch in reader:
                    writer.write_batch(batch)
                    places += batch.num_rows
                    progress(places)
    except Exception as error:  # The library raises plain Exception too.
        raise DownloadFailed(one_line(str(error), 300)) from None
    return places
