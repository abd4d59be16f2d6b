"""Whose each address on a site is, and which to write to first. Pure."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import IntEnum

from nursery_tasks.emails.findings import Address
from nursery_tasks.emails.junk import is_junk
from nursery_tasks.emails.links import Kind
from nursery_tasks.emails.page import Page, Pause, Sighting
from nursery_tasks.emails.vocabulary import any_of
from nursery_tasks.places.domains import is_shared_mail, owned_domain
from nursery_tasks.runtime.text import fold

_MAX_ADDRESSES = 20
_GENERAL_BOX = re.compile(any_of(lambda words: words.general_boxes))
_LAST_BOX = re.compile(any_of(lambda words: words.last_boxes) + "(?:[._-].*)?")
_DEPARTMENT = re.compile(any_of(lambda words: words.departments))
# Italy's certified mail, which every firm must have. It is for legal notices.
_CERTIFIED = re.compile(
    r"[@.](?:\w*pec|pec\w+|legalmail|postecert|cert|sicurezzapostale)\.(?:[\w.-]+\.)?(?:it|eu)\Z"
)
_EXAMPLE = re.compile(any_of(lambda words: words.examples) + r"[ ,:]*\Z")
_THIRD_PARTY = re.compile(any_of(lambda words: words.third_parties))
_LABEL = re.compile(any_of(lambda words: words.invitations))
_EMAIL_KEY = re.compile(r"""mail\w{0,12}["']?\s*:\s*\[?\s*["'](?:mailto:)?\Z|mailto:\Z|>[^<>"]{0,80}\Z""")
_SOMEBODY_ELSE = re.compile(
    r'(?:author|creator|review|comment|customer"|"user|developer|licen[sc]e|copyright|/\*)[^}]*\Z'
)
_NOT_LETTERS = re.compile("[^a-z0-9]")
_ADDRESS_BEFORE = re.compile(r"@\w")


class Owner(IntEnum):
    OWN_DOMAIN = 0
    NAMESAKE = 1  # another domain, or a free mailbox, with the business's name
    FREE_MAIL = 2
    OFFERED = 3  # at an unrelated domain, but given as the way to get in touch
    THIRD_PARTY = 4


def choose(
    pages: Sequence[tuple[Kind, Page]], hosts: Collection[str], pause: Pause = lambda: None
) -> tuple[Address, ...]:
    """The likeliest contact first. *hosts* are those under which the site was listed and found."""
    domains = {spelling for host in hosts for spelling in _spellings(owned_domain(host))}
    names = {_letters(domain.partition(".")[0]) for domain in domains}
    title = _letters(pages[0][1].title) if pages else ""
    is_branch = bool(pages) and len(pages[0][1].url.path) > len("/en-gb/")
    judged = []
    for kind, page in pages:
        for sighting in page.sightings:
            pause()
            owner = _owner(sighting, kind, domains, names, title)
            if owner is not None:
                judged.append((Owner.THIRD_PARTY if page.is_parked else owner, kind, page, sighting))
    branch = _branch_boxes(pages, [seen.address for owner, _, _, seen in judged if owner <= Owner.NAMESAKE])
    judged = [
        (owner, kind, page, seen)
        for owner, kind, page, seen in judged
        if not (branch and kind is not Kind.LISTED and _is_other_branch(seen.address, branch))
    ]
    has_own = any(
        owner <= Owner.NAMESAKE and not is_last_resort(seen.address) for owner, _, _, seen in judged
    )
    ranked = []
    for owner, kind, page, sighting in judged:
        off_domain = owner is Owner.THIRD_PARTY or (owner is Owner.OFFERED and has_own)
        rank = (
            off_domain,
            is_last_resort(sighting.address),
            sighting.method == "script",
            sighting.address not in branch,
            is_branch and kind is not Kind.LISTED,
            owner,
            kind is Kind.LEGAL,
            not (is_branch or _GENERAL_BOX.fullmatch(sighting.address.partition("@")[0])),
            kind > Kind.CONTACT,
        )
        ranked.append((rank, Address(sighting.address, str(page.url), sighting.method, off_domain)))
    chosen: dict[str, Address] = {}
    for _, address in sorted(ranked, key=lambda entry: entry[0]):
        chosen.setdefault(address.address, address)
    return tuple(chosen.values())[:_MAX_ADDRESSES]


def is_last_resort(address: str) -> bool:
    return bool(_LAST_BOX.fullmatch(address.partition("@")[0]) or _CERTIFIED.search(address))


def _branch_boxes(pages: Sequence[tuple[Kind, Page]], own: list[str]) -> set[str]:
    """The addresses that are named after the listed page, as leeds@ is after /shops/leeds."""
    if not pages or pages[0][0] is not Kind.LISTED:
        return set()
    words = [_letters(word) for word in pages[0][1].url.path.split("/")]
    words += _NOT_LETTERS.split(pages[0][1].url.path.lower())
    return {
        address
        for address in own
        if len(box := _letters(address.partition("@")[0])) >= 4 and box in words and not _is_for_all(address)
    }


def _is_other_branch(address: str, branch: set[str]) -> bool:
    is_sibling = address.partition("@")[2] in {own.partition("@")[2] for own in branch}
    return is_sibling and address not in branch and not _is_for_all(address)


def _is_for_all(address: str) -> bool:
    box = address.partition("@")[0]
    return any(pattern.fullmatch(box) for pattern in (_GENERAL_BOX, _DEPARTMENT, _LAST_BOX))


def _owner(sighting: Sighting, kind: Kind, domains: set[str], names: set[str], title: str) -> Owner | None:
    """None if it is not worth showing at all."""
    box, _, host = sighting.address.partition("@")
    domain = owned_domain(host)
    if is_junk(sighting.address, at_own_domain=domain in domains):
        return None
    if domain in domains:
        return Owner.OWN_DOMAIN
    if _EXAMPLE.search(sighting.before[-20:]):
        return None
    is_free = is_shared_mail(host) or bool(_CERTIFIED.search(sighting.address))
    name = _letters(box if is_free else domain.partition(".")[0])
    is_namesake = any(_alike(name, own) for own in names)
    is_in_title = len(name) >= 6 and name in title
    if sighting.method in ("script", "json_ld"):
        if is_namesake or is_in_title:
            return Owner.NAMESAKE
        if not _EMAIL_KEY.search(sighting.before) or _SOMEBODY_ELSE.search(sighting.before):
            return None
        if sighting.method == "script" and not is_free:
            return None
        return Owner.FREE_MAIL if is_free else Owner.OFFERED
    if is_namesake:
        return Owner.NAMESAKE
    lead_in = _lead_in(sighting.before, whole=kind in (Kind.IMPRINT, Kind.LEGAL))
    if sighting.by_visitor or _THIRD_PARTY.search(lead_in) or _THIRD_PARTY.search(sighting.label):
        return Owner.THIRD_PARTY
    if is_in_title or (len(box) >= 6 and _letters(box) in names):  # acmedental@ at a small provider
        return Owner.NAMESAKE
    if is_free:
        return Owner.FREE_MAIL
    is_offered = kind in (Kind.CONTACT, Kind.IMPRINT) or _LABEL.search(lead_in) or _GENERAL_BOX.fullmatch(box)
    return Owner.OFFERED if is_offered and kind < Kind.LEGAL else Owner.THIRD_PARTY


def _lead_in(before: str, *, whole: bool) -> str:
    """The words that introduce an address. On a legal page they are a heading and a postal address away."""
    lines = [" ".join(line.split()) for line in before.split("\n")]
    taken: list[str] = []
    for line in filter(None, reversed(lines)):
        if taken and (_ADDRESS_BEFORE.search(line) or (not whole and sum(map(len, taken)) >= 12)):
            break
        taken.insert(0, line)
    return " ".join(taken)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.lower() if text.isascii() else fold(text))


def _alike(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if not short or short.isdigit():
        return False
    is_part = (len(short) >= 6 and short in long) or (len(short) >= 4 and long.startswith(short))
    return short == long or is_part


def _spellings(domain: str) -> set[str]:
    with suppress(UnicodeError):
        if "xn--" in domain:
            return {domain, domain.encode().decode("idna")}
    return {domain}
