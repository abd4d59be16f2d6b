"""Outside JSON into attrs classes, by cattrs. Any field may be absent, null or of another type.

A field that cannot be read takes its default, and an item that cannot be read is left out of its list, so
bad data costs only itself. A field with no default is required.
"""

import json
import math
import re
from collections.abc import Callable
from enum import StrEnum
from types import NoneType, UnionType
from typing import Any, NewType, TypeVar, Union, get_args, get_origin

import attrs
import cattrs
import orjson
from cattrs.gen import make_dict_structure_fn, override

T = TypeVar("T")
Hook = Callable[[Any, Any], Any]

Strings = NewType("Strings", list[str])  # a list of texts, or one alone
Records = NewType("Records", list[object])  # still unread, for a caller that counts the bad ones

_UNREADABLE = (TypeError, ValueError, KeyError, OverflowError, RecursionError)

converter = cattrs.Converter(detailed_validation=False)


def key(name: str) -> dict[str, str]:
    """The metadata of a field whose name in the payload is another: ``field(metadata=key("from"))``."""
    return {"key": name}


def structure(value: object, kind: type[T]) -> T | None:
    """None when *value* is no *kind* at all."""
    try:
        return converter.structure(value, kind)
    except _UNREADABLE:
        return None


def structure_or_empty(value: object, kind: type[T]) -> T:
    """For a class whose fields all have defaults."""
    return structure(value, kind) or kind()


def camel_case(_kind: type, fields: "list[attrs.Attribute[Any]]") -> "list[attrs.Attribute[Any]]":
    """The ``field_transformer`` of a class whose ``push_name`` is ``pushName`` in the payload."""
    names = (re.sub("_(.)", lambda found: found[1].upper(), field.name) for field in fields)
    return [one.evolve(metadata=one.metadata or key(name)) for one, name in zip(fields, names, strict=True)]


def parse_json(raw: bytes | str) -> Any:
    """None when it is not JSON."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        pass
    # orjson refuses a whole document for one bad byte or lone surrogate; the rest of it is still good.
    try:
        return json.loads(raw.decode("utf-8-sig", errors="replace") if isinstance(raw, bytes) else raw)
    except (ValueError, RecursionError):
        return None


def _text(value: object, _kind: object) -> str:
    """cattrs would turn anything into text, None included. Ids do come as numbers."""
    if type(value) not in (str, int):
        raise TypeError
    return str(value)


def _number(value: Any, kind: type[float]) -> float:
    if type(value) is kind and math.isfinite(value):
        return value
    if isinstance(value, bool) or not math.isfinite(number := float(value)):
        raise TypeError
    return kind(value if type(value) is int else number)


def _switch(value: object, _kind: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError
    return value


def _texts(value: object, _kind: object) -> list[str]:
    items = value if type(value) is list else [_text(value, _kind)]
    return [item if type(item) is str else str(item) for item in items if type(item) in (str, int)]


def _records(value: object, _kind: object) -> list[object]:
    if not isinstance(value, list):
        raise TypeError
    return value


def _is_list(kind: object) -> bool:
    return get_origin(kind) is list


def _list_hook(kind: Any) -> Hook:
    (item_kind,) = get_args(kind)

    def hook(value: object, _kind: object) -> list[object]:
        return [item for raw in _records(value, kind) if (item := structure(raw, item_kind)) is not None]

    return hook


def _field_hook(field: "attrs.Attribute[Any]") -> Hook:
    kinds = set(get_args(field.type) if get_origin(field.type) in (Union, UnionType) else [field.type])
    # Bulk work reads thousands of values a second, and nearly all are already of their plain type.
    as_it_is, others = kinds & {str, int, bool, NoneType}, kinds - {NoneType}
    kind = others.pop() if len(others) == 1 else field.type
    read, default = converter.get_structure_hook(kind), field.default

    def hook(value: object, _kind: object) -> object:
        if type(value) in as_it_is:
            return value
        try:
            return read(value, kind)
        except _UNREADABLE:
            if default is attrs.NOTHING:
                raise
            return default.factory() if hasattr(default, "factory") else default  # type: ignore[union-attr]

    return hook


def _class_hook(kind: Any) -> Hook:
    overrides: dict[str, Any] = {
        field.name: override(rename=field.metadata.get("key"), struct_hook=_field_hook(field))
        for field in attrs.fields(attrs.resolve_types(kind))
    }
    read = make_dict_structure_fn(kind, converter, **overrides)

    def hook(value: object, _kind: object) -> object:
        if not isinstance(value, dict):
            raise TypeError
        return read(value, kind)

    return hook


converter.register_structure_hook(str, _text)
converter.register_structure_hook(StrEnum, lambda value, kind: kind(value))
converter.register_structure_hook(int, _number)
converter.register_structure_hook(float, _number)
converter.register_structure_hook(bool, _switch)
converter.register_structure_hook(Strings, _texts)
converter.register_structure_hook(Records, _records)
converter.register_structure_hook_factory(_is_list, _list_hook)
converter.register_structure_hook_factory(attrs.has, _class_hook)
