"""Strategies that start from valid samples and damage them a little."""

import copy
import io
import json
import random
import re
import zipfile

from hypothesis import strategies as st

NUMBERS = [
    *"0 1 7 31 60 99 -1 -0.0 1e308 -1e308 1e999 1e-320 NaN inf".split(),
    *"2147483648 4294967295 9223372036854775808 ² ٣ ① 1_0 0x1 ½".split(),
    "9" * 30,
    "9" * 400,
    "9" * 5000,  # more digits than int() takes
    "1" + "0" * 400 + ".5",
]
PIECES = [
    *"\0\ud800\udcff\ufeff\uffff\u202e\u200b\u0301\x1b\x1f\x85\u2028\xa0\t\r\n İßſKﷺ🦷",
    *"\"'\\,;:|#=+-*/@%.()[]{}<>&$~",
    *"%00 %ff &#0; &#xD800; &#99999999999; \\u0000 \\ud800 _x0000_ _xD800_ xn-- :// =1+1 {0}".split(),
    *NUMBERS,
]
VALUES = [
    *(None, True, False, 0, -1, 0.5, 2**31, 2**63, 2**64, 10**400, 1e308, -1e308, 1e-320),
    *(float("nan"), float("inf"), "", [], {}, [None], [[]], [{}], {"\0": "\ud800"}),
    *NUMBERS,
]
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+|.", re.DOTALL)
_MAX_TEXT = 100_000
_NESTED = "deeply nested"  # a stand-in, since json.dumps could not write the value itself

# Hypothesis's own choices favour the first of a list, and would leave the end of a sample alone.
_randoms = st.binary(min_size=8, max_size=8).map(random.Random)


def _steps(rng):
    return range(rng.choice([1, 1, 1, 2, 2, 4]))


def _piece(rng):
    return (
        rng.choice(PIECES) if rng.random() < 0.8 else chr(rng.randrange(rng.choice([0x80, 0x3000, 0x20000])))
    )


def _damage_text(rng, text, others=()):
    tokens = _TOKEN.findall(text)
    for _ in _steps(rng):
        at = rng.randint(0, len(tokens))
        stretch = slice(at, at + rng.choice([1, 1, 2, 3, 6]))
        match rng.choice(["insert", "insert", "replace", "number", "delete", "repeat", "borrow", "cut"]):
            case "insert":
                tokens.insert(at, _piece(rng))
            case "replace":
                tokens[at : at + 1] = [_piece(rng)]
            case "number" if places := [place for place, one in enumerate(tokens) if one[:1].isdigit()]:
                tokens[rng.choice(places)] = rng.choice(NUMBERS)
            case "delete":
                del tokens[stretch]
            case "repeat":
                again = rng.choice(["".join(tokens[stretch]), _piece(rng)])[:100]
                tokens.insert(at, again * rng.choice([2, 40, 1500, 20_000]))
            case "borrow":
                other = _TOKEN.findall(rng.choice(others or [text]))
                tokens[at:at] = other[rng.randint(0, len(other)) :][:12]
            case "cut":
                del tokens[at:]
    return "".join(tokens)[:_MAX_TEXT]


def _damage_bytes(rng, content):
    at, length = rng.randint(0, len(content)), rng.randint(1, 4)
    return content[:at] + rng.randbytes(length) + content[at + rng.choice([0, length, length, 100]) :]


def _slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


def _damage_json(rng, sample):
    root = [json.loads(json.dumps(sample))]
    for _ in _steps(rng):
        slots = list(_slots(root))
        parent, key = rng.choice(slots)
        match rng.choice(["value", "text", "text", "delete", "borrow", "repeat", "value", "nest"]):
            case "nest":
                parent[key] = _NESTED
            case "text" if isinstance(parent[key], str):
                parent[key] = _damage_text(rng, parent[key])
            case "text" if isinstance(parent[key], float):
                parent[key] = rng.choice([-parent[key], rng.uniform(-90, 90), 85, 90, 180, -180])
            case "delete" if parent is not root:
                del parent[key]
            case "borrow":
                other, its_key = rng.choice(slots)
                parent[key] = copy.deepcopy(other[its_key])
            case "repeat" if isinstance(parent[key], list) and len(slots) < 200:
                parent[key] = parent[key] * 20
            case _:
                parent[key] = copy.deepcopy(rng.choice(VALUES))
    depth = rng.choice([200, 480, 900, 970, 1020, 50_000])  # on both sides of the decoders' limits
    start, end = rng.choice([("[", "]"), ('{"message":', "}")])
    return json.dumps(root[0]).replace(json.dumps(_NESTED), f"{start * depth}1{end * depth}")


def _encoded(text, encoding="utf-8"):
    return text.encode(encoding, "surrogatepass" if encoding.startswith("utf") else "replace")


def _strategy(damage):
    return lambda samples: _randoms.map(lambda rng: damage(rng, rng.choice(samples), samples))


texts = _strategy(_damage_text)


@_strategy
def text_files(rng, sample, samples):
    encoding = rng.choice(["utf-8"] * 7 + ["utf-8-sig", "utf-16", "cp1252"])
    content = _encoded(_damage_text(rng, sample, samples), encoding)
    return _damage_bytes(rng, content) if rng.random() < 0.1 else content


@_strategy
def json_files(rng, sample, _samples):
    """Most stay JSON, so that they get past the decoder to our own code."""
    text = _damage_json(rng, sample)
    return _encoded(_damage_text(rng, text) if rng.random() < 0.2 else text)


@_strategy
def binary_files(rng, sample, _samples):
    return _damage_bytes(rng, sample)


@_strategy
def workbooks(rng, sample, _samples):
    """One part of the archive is damaged, and the archive itself is sound."""
    with zipfile.ZipFile(io.BytesIO(sample)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([name for name in parts if re.search("sheet|shared|workbook|styles", name)])
    xml = parts[name].decode()
    # Mostly one value is changed, since broken XML is refused at once.
    value = rng.choice(list(re.finditer(r'(?<==")[^"]{1,30}(?=")|(?<=>)[^<>\s][^<>]*(?=<)', xml)))
    start, end = (0, len(xml)) if rng.random() < 0.2 else value.span()
    parts[name] = _encoded(xml[:start] + _damage_text(rng, xml[start:end]) + xml[end:])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()
