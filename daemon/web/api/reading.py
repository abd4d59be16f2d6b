"""A request's parts into attrs classes. Unlike a provider's payload, anything unknown or odd is refused."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, get_args

import attrs
import cattrs
import msgspec
import orjson
from cattrs.v import format_exception

from daemon.web.api.problem import Problem

_MAX_CAUSES = 20
_MAX_DEPTH = 10


def parse_body(raw: bytes) -> object:
    """No body is an empty object."""
    try:
        return _plain(orjson.loads(raw.removeprefix(b"\xef\xbb\xbf").strip() or b"{}"))
    except orjson.JSONDecodeError as error:
        raise Problem(400, "not_json", f"The body is not JSON in UTF-8: {error}.") from None


def read_json(value: object, kind: type) -> Any:
    return _read(_JSON, value, kind, "body")


def read_texts(values: Mapping[str, str], kind: type, part: str) -> Any:
    """For the path and the query, where numbers and switches are text too."""
    return _read(_TEXTS, _plain(dict(values)), kind, part)


def invalid(*causes: str) -> Problem:
    return Problem(422, "invalid", " ".join(causes[:_MAX_CAUSES]), problems=causes[:_MAX_CAUSES])


def _read(converter: cattrs.Converter, value: object, kind: type, part: str) -> Any:
    try:
        return converter.structure(value, kind)
    except (cattrs.BaseValidationError, ValueError) as error:
        causes = cattrs.transform_error(error, part, _cause)
        raise invalid(*("{2}: {0}.".format(*cause.rpartition(" @ ")) for cause in causes)) from None


def _cause(error: BaseException, kind: type | None) -> str:
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        known, unknown = list(attrs.fields_dict(error.cl)), min(error.extra_fields)[:60]
        close = get_close_matches(unknown, known, n=1)
        return f"{unknown!r} is unknown. Use {close[0] if close else ', '.join(known) or 'none'}"
    return str(error)[:300] if isinstance(error, ValueError) else format_exception(error, kind)


def _plain(value: object, depth: int = 0) -> object:
    """In JSON, 25.0 is a whole number. Postgres stores no NUL."""
    if depth > _MAX_DEPTH:
        raise invalid("The body is nested too deeply.")
    match value:
        case float() if value.is_integer() and abs(value) <= 2**53:
            return int(value)
        case str() if "\0" in value:
            raise invalid("A text holds the character NUL.")
        case list():
            return [_plain(item, depth + 1) for item in value]
        case dict():
            return {name: _plain(item, depth + 1) for name, item in value.items()}
    return value


def _holds_record(kind: object) -> bool:
    return attrs.has(kind) or any(map(_holds_record, get_args(kind)))  # type: ignore[arg-type]


def _record_hook(kind: Any, converter: cattrs.Converter) -> Callable[[Any, Any], Any]:
    read = converter.gen_structure_attrs_fromdict(kind)

    def hook(value: object, _kind: object) -> object:
        if not isinstance(value, dict):
            raise ValueError("Expected `object`")
        return read(value, kind)

    return hook


def _limited_hook(kind: Any, converter: Any) -> Callable[[Any, Any], Any]:
    """For a list of records: its length is checked before its items are read."""
    records, limits = get_args(kind)
    return lambda value, _kind: converter.structure(
        msgspec.convert(value, Annotated[list[Any], limits]), records
    )


def _from_text(text: str, kind: Any) -> Any:
    """msgspec reads the word null as None, which would drop a filter."""
    if (value := msgspec.convert(text, kind, strict=False)) is None:
        raise ValueError("Give a value, or leave it out")
    return value


def _converter(read_value: Callable[[Any, Any], Any]) -> cattrs.Converter:
    converter = cattrs.Converter(forbid_extra_keys=True)
    converter.register_structure_hook_factory(attrs.has, _record_hook)
    converter.register_structure_hook_factory(lambda kind: hasattr(kind, "__metadata__"), _limited_hook)
    # cattrs would make anything a text or a number. msgspec checks a value just as it describes it.
    for plain in (str, int, float, bool):
        converter.register_structure_hook(plain, read_value)
    converter.register_structure_hook_func(lambda kind: not _holds_record(kind), read_value)
    return converter


_JSON, _TEXTS = _converter(msgspec.convert), _converter(_from_text)
