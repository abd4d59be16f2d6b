"""Addresses that a page hides in code or attributes and puts together for its visitor. Pure.

Nothing is run. Strings that are simply joined or decoded are worked out, and an address that touches any
other part of a script is left alone.
"""

import base64
import codecs
import html
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from nursery_tasks.emails import addresses

_MAX_SCRIPT = 5000
_MAX_VALUE = 600
_UNKNOWN = "qunknownq"  # made of letters, so that it becomes part of any address that it touches
_HINTS = ("@", "&#64", "&#x40", "%40", "\\x40", "\\u0040", "atob", "fromCharCode")
_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.|\Z))", re.DOTALL)
_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_TOKEN = re.compile(
    rf"""//[^\n]*+|/\*(?:[^*]|\*(?!/))*+|(?P<write>document\.write\()
    |(?:window\.)?(?P<call>atob|unescape|decodeURIComponent)\(\s*+(?P<argument>{_STRING}|\w++)\s*+\)
    |String\.fromCharCode\((?P<codes>[\d,\s]{{1,500}}+)\)
    |(?P<string>{_STRING})(?P<reversed>\.split\((?:""|'')\)\.reverse\(\)\.join\((?:""|'')\))?
    |`(?P<template>[^`]*+)`?|(?P<name>[\w$]++)|(?P<sign>\+=|\S)""",
    re.VERBOSE,
)
_SLOT = re.compile(r"\$\{([^{}]*+)\}")
_TYPO3_LINK = re.compile(r"UnCryptMailto(?:\(|%28) ?(['\"]|%2[27])(.{1,900}?)\1")
_TYPO3_RANGES = ((0x2B, 0x3A), (0x40, 0x5A), (0x61, 0x7A))
_BOX_KEYS = ("data-user", "data-name", "data-mailbox", "data-account", "data-local")
_LONG_NUMBER = re.compile(r"&#[0-9]{20}")


def unescape(text: str) -> str:
    # int() raises on a number of thousands of digits.
    return html.unescape(_LONG_NUMBER.sub(" ", text))


def unescape_script(text: str) -> str:
    def letter(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else escape[3] if escape[3] in "/\"'" else " "

    return addresses.plain(unescape(_ESCAPE.sub(letter, text)))


def in_script(script: str) -> list[str]:
    if len(script) > _MAX_SCRIPT or not any(hint in script for hint in _HINTS):
        return []
    values = [value for value in dict.fromkeys(_values(script)) if "@" in value][-20:]
    found = dict.fromkeys(address for value in values for address in _in(value) if _UNKNOWN not in address)
    written = unescape_script(script).lower() if found else ""
    # Each step on the way to info@acme.co.uk is a value too.
    return [
        address
        for address in found
        if address not in written and not any(other != address and address in other for other in found)
    ]


def in_tag(tag: Mapping[str, str]) -> list[str]:
    href = tag.get("href", "")
    texts = []
    if href.lower().startswith("mailto:") and not addresses.in_mailto(href):
        spelled = unquote(href[7:300]).partition("?")[0].lower()
        texts += [address for address, _ in addresses.spelled_out(spelled, range(3))]
    if token := tag.get("data-mailto-token"):
        texts.append(_from_typo3(token[:300]))
    elif link := _TYPO3_LINK.search(href) or _TYPO3_LINK.search(tag.get("onclick", "")):
        token = unquote(link[2])  # A backslash in it may be an escape, or a letter of the cipher.
        texts.append(_from_typo3(_ESCAPE.sub(_letter_of_cipher, token)) or _from_typo3(token))
    if "data-enc-email" in tag:  # WordPress's Email Encoder
        texts.append(codecs.decode(tag["data-enc-email"][:300].replace("[at]", "@"), "rot13"))
    box = next((tag[key] for key in _BOX_KEYS if key in tag), "")
    if box and "data-domain" in tag:
        ending = f".{tag['data-tld']}" if "data-tld" in tag else ""
        texts.append(addresses.valid(f"{box}@{tag['data-domain']}{ending}") or "")
    texts += [_from_base64(value) for key, value in tag.items() if key.startswith("data-") and "mail" in key]
    found = [address for text in texts for address in _in(text)]
    for key, value in tag.items():
        if key.startswith("on") or value.startswith("javascript:"):
            found += in_script(value)
    return found


def _in(text: str) -> list[str]:
    return [address for address, _ in addresses.in_text(text.replace("'", '"'), glued=False)]


def _values(script: str) -> Iterator[str]:
    """What each run of terms joined by + comes to."""
    names: dict[str, str] = {}
    terms: list[str] = []
    target = last_name = ""
    wants_term = True
    for token in _TOKEN.finditer(script + "\n;"):
        if not token.lastgroup:  # a comment
            continue
        sign = token["sign"]
        if sign == "+":
            wants_term = True
            continue
        is_term = not (sign or token["write"])
        if sign in ("=", "+="):
            target, terms = last_name, [names.get(last_name, _UNKNOWN)] if sign == "+=" else []
        elif not (is_term and wants_term):
            if sign in (".", "(", "["):  # A method, call or index makes something else of the last term.
                terms[-1 if not wants_term else len(terms) :] = [_UNKNOWN]
            value = "".join(terms)
            value = value if len(value) <= _MAX_VALUE else _UNKNOWN
            if target:
                names[target] = value
            yield value
            # What follows a bracket may be joined to something that is not known.
            target, terms = "", [_UNKNOWN] if sign in (")", "]") and _joins(script, token.end()) else []
            if token["write"]:
                target, terms = token["write"], [names.get(token["write"], "")]
        if is_term:
            terms.append(_term(token, names))
        last_name, wants_term = token["name"] or "", not is_term


def _joins(script: str, position: int) -> bool:
    return script[position : position + 20].lstrip().startswith("+")


def _term(token: re.Match[str], names: dict[str, str]) -> str:
    if token["string"]:
        return unescape_script(token["string"][1:-1])[:: -1 if token["reversed"] else 1]
    if token["template"]:
        return _SLOT.sub(lambda slot: names.get(slot[1], _UNKNOWN), token["template"])
    if token["codes"]:
        return "".join(
            chr(int(code)) if int(code) < 128 else _UNKNOWN for code in re.findall(r"\d+", token["codes"])
        )
    if argument := token["argument"]:
        text = argument[1:-1] if argument[0] in "\"'" else names.get(argument, _UNKNOWN)
        return (_from_base64(text) or _UNKNOWN) if token["call"] == "atob" else unquote(text)
    return names.get(token["name"], _UNKNOWN)


def _from_base64(text: str) -> str:
    try:
        return base64.b64decode(text.rstrip("=") + "=" * (-len(text.rstrip("=")) % 4), validate=True).decode()
    except ValueError:
        return ""


def _letter_of_cipher(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else escape[3] or "\\"


def _from_typo3(token: str) -> str:
    """Each character is shifted by as much as the first is from the m of mailto.

    It stays within its range, except in the older cipher, which has no ranges.
    """
    distance = ord(token[0]) - ord("m")
    shift = (distance + 13) % 26 - 13
    within_ranges = {
        code: low + (code - low - shift) % (high - low + 1)
        for low, high in _TYPO3_RANGES
        for code in range(low, high + 1)
    }
    unbounded = {code + distance: code for code in range(0x20, 0x7F)}
    for table in within_ranges, unbounded:
        link = token.translate(table).partition("?")[0]
        # The wrong table may spoil a single letter, and what follows that would pass for an address.
        if link.startswith("mailto:") and all(addresses.valid(one.strip()) for one in link[7:].split(",")):
            return link
    return ""
