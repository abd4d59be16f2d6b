"""What a browser sends, into attrs classes, with an error for each field.

Texts are stripped, and an empty field takes its default or is asked for. A checkbox is a ``bool`` that
defaults to False, a repeated name a ``list``, and a file an ``Upload``. Limits are
``Annotated[int, Meta(ge=1)]``. Names that the class does not have are ignored.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import attrs
import cattrs
import msgspec
from attrs import field, frozen
from starlette.requests import Request
from starlette.types import Message

from nursery_tasks.runtime.bad_input import BadInput

_CAUSES_SHOWN = 20
_ASK_FOR = {int: "Enter a whole number", float: "Enter a number", date: "Enter a date, as in 2026-03-31"}


@frozen
class Upload:
    name: str
    content: bytes = field(repr=False)


Typed = Mapping[str, Sequence[str | Upload]]


class BadFields(BadInput):
    """``BadFields(name="Give it a name.")`` shows that beside the field ``name``."""

    def __init__(self, **by_field: str) -> None:
        super().__init__(*by_field.values())
        self.by_field = by_field


@contextmanager
def about(name: str) -> Iterator[None]:
    """Shows a ``BadInput`` from the block beside the field *name*."""
    try:
        yield
    except BadFields:
        raise
    except BadInput as problem:
        causes = list(map(str, problem.args[:_CAUSES_SHOWN]))
        if more := len(problem.args) - len(causes):
            causes.append(f"And {more:,} more.")
        raise BadFields(**{name: "\n".join(causes)}) from None


async def parse_form(request: Request, body: bytes) -> Typed:
    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    typed: dict[str, list[str | Upload]] = {}
    async with Request(request.scope, replay).form(max_files=10, max_part_size=len(body) + 1) as form:
        for name, value in form.multi_items():
            if isinstance(value, str):
                typed.setdefault(name, []).append(value.replace("\r\n", "\n"))
            elif value.filename:
                typed.setdefault(name, []).append(Upload(value.filename, await value.read()))
    return typed


def read_fields(typed: Typed, kind: type) -> Any:
    hints, values, errors = get_type_hints(kind, include_extras=True), {}, {}
    for wanted in attrs.fields(kind):
        name, hint = wanted.name, hints[wanted.name]
        stripped = (value.strip() if isinstance(value, str) else value for value in typed.get(name, ()))
        if given := [value for value in stripped if value]:
            try:
                values[name] = _CONVERTER.structure(given if get_origin(hint) is list else given[-1], hint)
            except ValueError as error:
                errors[name] = str(error)
        elif wanted.default is attrs.NOTHING:
            errors[name] = "Choose a file." if hint is Upload else "Fill this in."
    if errors:
        raise BadFields(**errors)
    return kind(**values)


def _read_value(value: str | Upload, kind: Any) -> object:
    if get_origin(kind) in (Union, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    plain, limits = get_args(kind)[:2] if get_origin(kind) is Annotated else (kind, msgspec.Meta())
    if isinstance(value, Upload):
        if plain is not Upload:
            raise ValueError("Enter text, not a file.")
        return value
    if "\0" in value:
        raise ValueError("This holds the character NUL, which cannot be stored.")
    if plain is int and re.fullmatch(r"[+-]?([0-9]{1,18}|[0-9]{1,3}(,[0-9]{3}){1,5})", value):
        value = str(int(value.replace(",", "")))
    elif plain in (int, Upload):
        raise ValueError(_ask_for(plain, limits))
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        raise ValueError(_ask_for(plain, limits)) from None


def _ask_for(plain: type, limits: msgspec.Meta) -> str:
    if plain is Upload:
        return "Choose a file."
    if plain is str:
        return (
            f"Keep this to {limits.max_length:,} characters." if limits.max_length else "This is not valid."
        )
    low = "" if limits.ge is None else f" from {limits.ge:,}"
    high = "" if limits.le is None else f" {'to' if low else 'up to'} {limits.le:,}"
    return f"{_ASK_FOR.get(plain, 'Choose one of the options')}{low}{high}."


def _is_single(kind: object) -> bool:
    return get_origin(kind) is not list


_CONVERTER = cattrs.Converter(detailed_validation=False)
for _plain in (str, int, float, bool):
    _CONVERTER.register_structure_hook(_plain, _read_value)
_CONVERTER.register_structure_hook_func(_is_single, _read_value)
