"""Finding what is shaped like an address in text. Pure.

Each search finds an @ first and looks a bounded distance either side. Nothing doubtful is repaired.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from nursery_tasks.emails.markup import SEAM
from nursery_tasks.emails.vocabulary import all_of
from nursery_tasks.places.domains import has_real_ending
from nursery_tasks.runtime.text import INVISIBLE, JOINERS

_MAX_SIGNS = 10  # in one link or attribute
_REACH = 200
# Other scripts run straight into an address with no space, so only Latin letters are part of one.
_LETTERS = "a-zA-Z0-9À-ÖØ-öø-ž"
_BOX = f"[{_LETTERS}._+'&%-]"
_BOX_BACKWARDS = re.compile(f"(?:{_BOX}|{SEAM})*+")
_DOMAIN_AHEAD = re.compile(f"[{_LETTERS}.{SEAM}-]++|[а-яёА-ЯЁ0-9.-]++")
_ADDRESS = re.compile(rf"(?=\w){_BOX}{{1,64}}(?<![.'])@(?:(?!-)[\w-]{{1,63}}(?<!-)\.){{1,8}}[\w-]{{2,24}}")
_PHONE_FIRST = re.compile(r"\d[\d.-]*[.-]\d{2,}[a-z]|\d{7,}[a-z]{3}|www\.")
_INVISIBLE = re.compile(f"[{INVISIBLE}{JOINERS}]")
_WIDE = re.compile("[\uff01-\uff5e\ufe6b]{1,200}")
_IN_URL = re.compile(r"//[^\s\"'<>,|]*+\Z")
_NEXT_SENTENCE = re.compile(r"(?<=[a-z])\.(?=[A-Z][a-z]{2,}\Z)")
_LABELS = frozenset(all_of(lambda words: words.labels))

_AT_WORDS = "|".join(all_of(lambda words: words.at))
_SYMBOLS = "★☆●○◎◆◇■□▲△※#*"
_DOT_WORDS = "|".join(all_of(lambda words: words.dot))
_SPELLED_AT = re.compile(
    rf"[\[({{<] ?(?:at|ät|a|@|{_AT_WORDS}) ?[\])}}>]|([ _-])(?:{_AT_WORDS})\1"
    rf"|(?P<plain> at | @ ?|@ |_at_|-at-|(?P<symbol>[{_SYMBOLS}])(?=[a-z0-9-]{{1,63}}+\.[a-z]))"
)
_SPELLED_DOT = re.compile(rf" ?[\[({{<] ?(?:{_DOT_WORDS}|\.) ?[\])}}>] ?| (?:{_DOT_WORDS}) |_dot_|-dot-")
_ANY_SPELLED_DOT = re.compile(rf"[\[({{< _-](?:{_DOT_WORDS}|\.(?=[\])}}>]))")
# Most text has none of these, and is spared the slower search.
_HINTS = ("@", "_at_", "-at-", *_AT_WORDS.split("|"), *_SYMBOLS)
_BRACKETED_AT = re.compile(r"[\[({<] ?(?:at|ät|a) ?[\])}>]")
_AT_A_DOMAIN = re.compile(rf" at [\w-]{{1,63}}+(?:\.\w| ?[\[({{<]| (?:{_DOT_WORDS}) )")
_MAIL_LABEL = re.compile(r"mail(?: address)?(?: us| me)?(?: ?:| at)\s*\Z")
_BACKWARDS = re.compile(r"[a-z0-9.@_-]++", re.IGNORECASE)
_INVITATION = re.compile(r"(?:mail|correo|courriel|write to)\b[^.]{0,15}\Z|(?:\A|[\n:]| at) *\Z")
_NOT_BOXES = frozenset(all_of(lambda words: words.not_boxes))
_ROLES = frozenset(all_of(lambda words: words.roles))


def plain(text: str) -> str:
    """Without invisible characters, and with full-width ones as ASCII."""
    if text.isascii():
        return text
    text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), _INVISIBLE.sub("", text))
    return text.replace("’", "'").replace("\xa0", " ").replace("\u2011", "-")


def valid(candidate: str) -> str | None:
    """*candidate* in lower case, if all of it is an address at a real top-level domain."""
    address = candidate.strip().lower()
    if len(address) > 254 or ".." in address or not _ADDRESS.fullmatch(address):
        return None
    domain = address.partition("@")[2]
    return address if "_" not in domain and has_real_ending(domain) else None


def in_mailto(href: str) -> list[str]:
    """The recipients, without those in cc and bcc."""
    recipients, _, query = href.partition(":")[2].partition("?")
    if not recipients and query.lower().startswith("to="):
        recipients = query[3:].partition("&")[0]
    return [address for address, _ in in_text(plain(unquote(recipients[:1000])).lstrip("/"), glued=False)]


def from_cloudflare(code: str) -> list[str]:
    try:
        key, *rest = bytes.fromhex(code[:2000])
        return in_mailto("mailto:" + bytes(byte ^ key for byte in rest).decode())
    except ValueError:
        return []


def signs(text: str, tries: Iterable[object], sign: str = "@") -> Iterator[int]:
    """Where each *sign* is. Each takes one of *tries*, which is how a caller bounds the work."""
    position = text.find(sign)
    for _ in tries if position >= 0 else ():
        yield position
        if (position := text.find(sign, position + 1)) < 0:
            return


def in_text(
    text: str, tries: Iterable[object] = range(_MAX_SIGNS), *, glued: bool = True
) -> Iterator[tuple[str, int]]:
    """Each address and where it begins. *glued* is for text in which a phone number may run into one."""
    for sign in signs(text, tries):
        if found := around(text, sign, glued=glued):
            yield found


def around(text: str, sign: int, *, glued: bool = True) -> tuple[str, int] | None:
    ahead = _DOMAIN_AHEAD.match(text, sign + 1, sign + _REACH)
    if not ahead or "." not in ahead[0] or text[ahead.end() : ahead.end() + 1] == "@":
        return None
    before = text[max(0, sign - _REACH) : sign]
    run = _BOX_BACKWARDS.match(before[::-1])
    assert run
    start = len(before) - run.end()
    if _IN_URL.search(before, max(0, start - 80), start) or before[start - 1 : start] == "@":
        return None
    box = (
        _box(before[start:], after_space=before[start - 1 : start] == " ")
        .rpartition("..")[2]
        .removeprefix("%20")
        .lstrip(".'&+-%")
    )
    if "%" in box or (glued and _PHONE_FIRST.match(box.lower())):
        return None
    address = valid(f"{box}@{_domain(ahead[0])}")
    return (address, sign - len(box)) if address else None


def _box(run: str, *, after_space: bool) -> str:
    """Joins across inline tags, except to a label, a sentence or a phone number that only CSS sets apart."""
    word, siblings, rest = run.partition(SEAM * 2)
    if after_space and siblings and len(word) > 2 and word.isalpha() and rest.strip(SEAM)[:2].isalpha():
        run = rest  # <span>Ask the owner</span><span>ann@
    *earlier, box = [piece for piece in run.split(SEAM) if piece] or [""]
    for piece in reversed(earlier):
        if box in _ROLES and len(piece) > 1:
            break
        is_label = piece.lower() in _LABELS and len(box) > 1
        is_word = len(piece) > 1 and not piece.islower()
        if box[0] not in "._-" and piece not in "._-" and (is_label or is_word or box[0].isupper()):
            break
        box = piece + box
    return box


def _domain(run: str) -> str:
    domain = ""
    for piece in filter(None, run.split(SEAM)):
        is_whole = "." in domain.rstrip(".") and has_real_ending(domain)
        goes_on = piece.islower() and (
            piece[0] == "." or (len(piece) <= 2 and has_real_ending(domain + piece))
        )
        if is_whole and not (goes_on or piece == "."):
            break
        domain += piece
    domain = domain.partition("..")[0].partition("--" if "xn--" not in domain else "..")[0].rstrip(".-")
    first, *rest = _NEXT_SENTENCE.split(domain)
    return first if rest and "." in first and has_real_ending(first) else domain


def backwards(text: str, tries: Iterable[object]) -> Iterator[tuple[str, int]]:
    """What would be an address if CSS turned it round. The caller judges whether it is one."""
    for sign in signs(text, tries):
        box = _BACKWARDS.match(text, sign + 1, sign + _REACH)
        domain = _BACKWARDS.match(text[max(0, sign - _REACH) : sign][::-1])
        if box and domain and (address := valid(f"{box[0].rstrip('.')[::-1]}@{domain[0]}")):
            yield address, sign - len(domain[0])


def _has_bracketed_at(text: str) -> bool:
    return any(bracket in text for bracket in "[({<") and _BRACKETED_AT.search(text) is not None


def spelled_out(text: str, tries: Iterable[object]) -> Iterator[tuple[str, int]]:
    """Addresses such as "info [at] acme [dot] com", in lower-case *text* without seams."""
    if not (any(hint in text for hint in _HINTS) or _AT_A_DOMAIN.search(text) or _has_bracketed_at(text)):
        return
    for sign, _ in zip(_SPELLED_AT.finditer(text), tries, strict=False):
        after = text[sign.end() : sign.end() + 100]
        if sign[0] == " at " and not _AT_A_DOMAIN.match(text, sign.start()):
            continue
        before = _SPELLED_DOT.sub(".", text[max(0, sign.start() - 100) : sign.start()]).rstrip(" ")
        found = around(f"{before}@{_SPELLED_DOT.sub('.', after).lstrip(' ')}", len(before))
        if not found:
            continue
        box, _, domain = found[0].partition("@")
        lead_in = before[: found[1]]
        # "More info at acme.com" and "Instagram @acme.shop" are no addresses, so these need a label.
        if sign[0] in (" at ", " @") and domain in after:
            is_meant = box not in _NOT_BOXES and bool(_MAIL_LABEL.search(lead_in))
        elif sign["symbol"]:
            is_explained = "@" in after.partition("\n")[0]  # "(change the star to @)"
            is_meant = box in _ROLES or is_explained or bool(_MAIL_LABEL.search(lead_in))
        else:
            is_invited = box not in _NOT_BOXES and bool(_INVITATION.search(lead_in))
            is_meant = not sign["plain"] or box in _ROLES or is_invited
        if is_meant and not domain.startswith("www."):
            yield found[0], max(0, sign.start() - len(box))
    for position in signs(text, tries):  # "info@acme [dot] com"
        after = text[position : position + 100]
        if _ANY_SPELLED_DOT.search(after, 0, 50) and not around(text, position):
            before = _SPELLED_DOT.sub(".", text[max(0, position - 100) : position])
            if found := around(before + _SPELLED_DOT.sub(".", after), len(before)):
                yield found[0], position
