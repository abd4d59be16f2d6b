"""Access codes: made, hashed, and found in whatever a person pastes."""

import hashlib
import re
import secrets

from nursery_tasks.runtime.text import fold

# No letters that are mistaken for digits. Twelve of these 30 are 58 bits.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
_LENGTH = 12
_MAX_CANDIDATES = 200


def new_code() -> str:
    while True:
        code = "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))
        # With both kinds of character in it, a mistyped code can be told from ordinary words.
        if not code.isalpha() and not code.isdigit():
            return f"{code[:4]}-{code[4:8]}-{code[8:]}"


def hash_of(code: str) -> bytes:
    return hashlib.sha256(code.replace("-", "").upper().encode()).digest()


def candidates(text: str) -> list[str]:
    """Every run of neighbouring words in *text* that could spell a code."""
    words = re.findall("[a-z0-9]+", fold(text[:4096]))
    found = []
    for start in range(len(words)):
        run = ""
        for word in words[start : start + _LENGTH]:
            run += word.upper()
            if len(run) == _LENGTH and set(run) <= set(_ALPHABET) and not run.isalpha():
                found.append(run)
    return found[:_MAX_CANDIDATES]


def holds_a_code(text: str) -> bool:
    """Whether *text* has one as we write it. An order such as "vets near 8332" merely could spell one."""
    return any(candidates(code) for code in re.findall(r"\b\w{4}-\w{4}-\w{4}\b", text))


def is_guess(text: str) -> bool:
    """Whether *text* was meant as a code. Greetings and orders are not failed logins."""
    folded = fold(text[:4096]).strip()
    grouped = re.search(r"\b[a-z0-9]{4}(?:-[a-z0-9]{3,5}){1,3}\b", folded)
    alone = re.fullmatch(r"[a-z0-9]{6,16}|[a-z0-9]{4}(?: [a-z0-9]{4}){1,3}", folded)
    if grouped and grouped[0].count("-") > 1:
        return True
    return bool(candidates(text) or ((shape := grouped or alone) and re.search("[0-9]", shape[0])))
