"""A query's words, joined with the place that other columns of its row give."""

import re

from nursery_tasks.runtime.text import fold

_NAMES_A_PLACE = re.compile(r"\b(?:in|near) \S", re.IGNORECASE)


def without_id(query: str) -> str:
    """Other scrapers' lists end a line with "#!#" and an id of the user's own."""
    return query.partition("#!#")[0].strip()


def with_place(query: str, towns: list[str], state: str, postcode: str) -> str:
    """Such as "dentists in Boulder, CO 80302". What the query already says is not said again."""
    missing: list[str] = []
    for town in filter(None, towns):
        if not _mentions(" ".join([query, *missing]), town):
            missing.append(town)
    said = " ".join([query, *missing])
    # New York lies in New York, but a query that ends with its state needs no more.
    if state and (_mentions(said, state) if len(state) < 4 else fold(query).endswith(fold(state))):
        state = ""
    ending = " ".join(part for part in (state, "" if _mentions(said, postcode) else postcode) if part)
    if not (place := ", ".join(filter(None, [*missing, ending]))):
        return query
    goes_on = any(towns) or _NAMES_A_PLACE.search(query)
    return f"{query}{', ' if goes_on and not missing else ' in '}{place}"


def _mentions(text: str, name: str) -> bool:
    if len(name) == 2:  # IN, OR and ME are words too, unless in capitals.
        return name.upper() in re.findall(r"\w+", text)[1:] and not text.isupper()
    return f" {_spaced(name)} " in f" {_spaced(text)} "


def _spaced(text: str) -> str:
    return " ".join(re.findall(r"\w+", fold(text)))
