"""Rebuild the tables in nursery_tasks/places/data; CREDITS.md there describes them.

uv run --with babel --with zipcodes==3.0.0 --with shapely --with pyshp --with scipy \\
    python .ci/build_gazetteer.py FOLDER

Source packages that FOLDER lacks are fetched into it with uv, npm and micromamba.
"""

import gc
import sys
from pathlib import Path

from gazetteer.naming import name_regions, name_rows, name_towns, spelling_rows
from gazetteer.outlines import outline_rows, outlines_of
from gazetteer.places import place_rows, read_regions, read_towns, settle_regions, square_rows
from gazetteer.postcodes import add_postal_places, postcode_rows, read_postcodes
from gazetteer.sources import Sources
from gazetteer.towns import find_parents, mark_namesakes

from nursery_tasks.places.gazetteer.tables import write_table


def main(folder):
    sources = Sources(folder)
    sources.fetch()
    regions = read_regions(sources)
    towns = read_towns(sources, regions)
    postcodes = read_postcodes(sources, towns, regions)
    name_towns(sources, towns, postcodes)
    towns += add_postal_places(towns, postcodes)
    find_parents(towns)
    mark_namesakes(towns)
    regions = settle_regions(regions, towns)
    outlines, outline_names = outlines_of(sources, regions, towns)
    name_regions(sources, regions, postcodes, outline_names)
    places = sorted([*regions.values(), *towns], key=lambda place: place.key)
    # Small blocks, since the bearers of a name such as San José lie in a hundred of them.
    write_table("places", place_rows(places), block_bytes=6_000)
    write_table("names", name_rows(places))
    write_table("spellings", spelling_rows(places))
    write_table("squares", square_rows(towns))
    write_table("postcodes", postcode_rows(postcodes))
    write_table("outlines", outline_rows(outlines))


if __name__ == "__main__":
    gc.disable()  # millions of rows, none of them garbage
    main(Path(sys.argv[1]))
