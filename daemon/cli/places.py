"""``leadline places``: the Overture places that answer searches when PLACES_SOURCE is overture."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Annotated

import typer
from attrs import asdict

from config.settings import Settings
from daemon.cli.reporting import answer, progress_bar
from daemon.cli.running import Command, JsonCommand, fail, read_settings, with_database
from nursery_tasks.database.pool import Database
from nursery_tasks.places.sources.overture import store
from nursery_tasks.places.sources.overture.download import DownloadFailed, box_around, download, read_box
from nursery_tasks.places.sources.overture.extra import MissingExtra
from nursery_tasks.places.sources.overture.features import BadFile
from nursery_tasks.places.sources.overture.formats import read_features
from nursery_tasks.places.sources.overture.search import NOTHING_IMPORTED, Overture, no_such_trade
from nursery_tasks.places.sources.overture.store import Tally, count_by_category, holdings, load
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import counted

app = typer.Typer(
    name="places", help="Real businesses with no key: places from Overture Maps.", no_args_is_help=True
)

MIN_CONFIDENCE = 0.2
MinConfidence = Annotated[float, typer.Option(min=0, max=1, help="Keep less certain places out of searches.")]


@app.command("import", cls=JsonCommand)
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="GeoJSON, a GeoJSON sequence or GeoParquet.")],
    min_confidence: MinConfidence = MIN_CONFIDENCE,
) -> None:
    """Load an Overture download. Importing again updates.

    \b
    Make the file with:
    overturemaps download --bbox=WEST,SOUTH,EAST,NORTH -f geojsonseq --type=place -o FILE
    """
    _import(read_settings(), file, min_confidence)


@app.command("download", cls=JsonCommand)
def download_(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="PLACE", help='A town or a postcode: "Boulder, CO".')
    ] = None,
    radius_km: Annotated[
        float | None, typer.Option(min=0.1, max=500, help="How far around it. Default: by its size.")
    ] = None,
    bbox: Annotated[
        str | None, typer.Option(metavar="WEST,SOUTH,EAST,NORTH", help="This box instead.")
    ] = None,
    min_confidence: MinConfidence = MIN_CONFIDENCE,
) -> None:
    """Fetch an area from Overture and load it. Needs the extra `overture`."""
    settings = read_settings()
    if bool(words) == bool(bbox) or (bbox and radius_km):
        fail('Give either a place, such as "Boulder, CO", or --bbox alone.')
    try:
        name, box = (
            ("the box", read_box(bbox))
            if bbox
            else box_around(" ".join(words or ()), settings.country, radius_km)
        )
    except BadInput as problem:
        fail(str(problem))
    # A database that is down should show before a long download, not after it.
    with_database(settings, lambda database: Overture(settings, database).catalogue())
    typer.echo(f"Downloading {name} ({box}).", err=True)
    # Into a file first: half of an area in the database would give short lists that look whole.
    with tempfile.TemporaryDirectory(prefix="leadline-places-") as folder:
        file = Path(folder, "places.parquet")
        try:
            with progress_bar() as bar:
                task = bar.add_task("Downloading", total=None)
                places = download(box, file, lambda n: bar.update(task, description=counted(n, "place")))
        except MissingExtra as lack:
            fail(str(lack), 1)
        except DownloadFailed as failure:
            fail(f"The download failed: {failure}\nNo place was imported. Try again later.", 1)
        except KeyboardInterrupt:
            fail("Stopped. No place was imported.", 130)
        if not places:
            fail(f"Overture answered, and has no places in {name} ({box}). Check the area, or widen it.")
        _import(settings, file, min_confidence)


@app.command(cls=JsonCommand)
def status() -> None:
    """Show how many places are loaded, and where they are."""
    settings = read_settings()
    held = with_database(settings, holdings)
    lines = [NOTHING_IMPORTED]
    if held.changed_at:
        lines = [
            f"{counted(held.places, 'place')}, {held.searchable:,} of them searchable. "
            f"Last changed on {held.changed_at:%Y-%m-%d}.",
            f"Largest regions: {_listed(held.regions)}",
            f"Largest towns: {_listed(held.towns)}",
            f"Source: {Overture.traits.credit}",
        ]
    answer(asdict(held), lines + _reminder(settings))


@app.command(cls=JsonCommand)
def categories(
    trade: Annotated[list[str] | None, typer.Argument(help="Only those that this trade finds.")] = None,
) -> None:
    """List the imported places' main categories, the commonest first."""
    settings = read_settings()

    async def count(database: Database) -> dict[str, int] | str:
        catalogue, text = await Overture(settings, database).catalogue(), " ".join(trade or ())
        if not catalogue.categories:
            return NOTHING_IMPORTED
        if not text:
            return await count_by_category(database, None)
        match = catalogue.match(text)
        return (
            await count_by_category(database, list(match.wanted)) if match else no_such_trade(text, catalogue)
        )

    counts = with_database(settings, count)
    if isinstance(counts, str):
        fail(counts)
    lines = [f"{places:>9,}  {name.replace('_', ' ')}" for name, places in counts.items()]
    answer(counts, lines or ["No searchable place has that as its main category."])


@app.command(cls=Command)
def clear(yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Remove every imported place. Leads that were made from them stay."""
    settings = read_settings()
    if not yes:
        typer.confirm("Remove every imported place?", abort=True)
    with_database(settings, store.clear)
    typer.echo("Removed the imported places.")


def _import(settings: Settings, file: Path, min_confidence: float) -> None:
    tally = Tally()
    try:
        opened = file.open("rb")
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.")
    try:
        with opened, _progress(opened, tally) as advance:
            features = read_features(opened)
            with_database(settings, load, features, min_confidence, tally, advance)
    except BadFile as refusal:
        fail(f"{file}: {refusal}\n{_what_is_kept(tally)}")
    except MissingExtra as lack:
        fail(f"{lack}\nGeoJSON needs no extra. No place was imported.", 1)
    except KeyboardInterrupt:
        fail(f"Stopped. {_what_is_kept(tally)}", 130)
    answer(asdict(tally, recurse=False), _describe(tally) + _reminder(settings))


@contextmanager
def _progress(file: BufferedReader, tally: Tally) -> Iterator[Callable[[], None]]:
    size = os.fstat(file.fileno()).st_size if file.seekable() else None
    with progress_bar() as bar:
        task = bar.add_task("Importing", total=size)
        yield lambda: bar.update(
            task, description=counted(tally.places, "place"), completed=file.tell() if size else 0
        )


def _describe(tally: Tally) -> list[str]:
    forgotten = f", {tally.forgotten:,} left out as forgotten" * bool(tally.forgotten)
    lines = [
        f"Read {counted(tally.places, 'place')}: {tally.new:,} new, {tally.updated:,} updated, "
        f"{tally.unchanged:,} unchanged{forgotten}."
    ]
    if tally.hidden:
        lines.append(f"Kept out of searches: {_listed(dict(tally.hidden.most_common()))}.")
    if tally.hidden["no category"]:
        lines.append('Only "all businesses" finds those with no category.')
    if tally.bad_lines:
        unit = tally.first_bad_lines[0].split()[0]
        more = "; ..." * (tally.bad_lines > len(tally.first_bad_lines))
        lines.append(f"Skipped {counted(tally.bad_lines, unit)} ({'; '.join(tally.first_bad_lines)}{more}).")
    return lines


def _what_is_kept(tally: Tally) -> str:
    if not tally.places:
        return "No place was imported."
    return f"The first {tally.places:,} places are loaded. Importing again is safe."


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items()) or "none"


def _reminder(settings: Settings) -> list[str]:
    hint = f"To search them, set PLACES_SOURCE={Overture.name}."
    return [] if settings.places_source == Overture.name else [hint]
