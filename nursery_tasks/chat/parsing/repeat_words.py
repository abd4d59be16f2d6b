"""Finds the words that ask for a list again and again: "every Monday and Thursday at 9".

They are a run of pieces, of which one at least says that something recurs. A run that does not add up to
one ``Repeat`` is still taken, as an unclear one, so that it never becomes a single order unasked.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from attrs import evolve, frozen

from nursery_tasks.chat.parsing.repeat import EVERY_DAY, LAST_DAY, WORKDAYS, Period, Repeat
from nursery_tasks.chat.parsing.wording import Wording, fold_letters, pattern
from nursery_tasks.schedules.recurrence import USUAL_HOUR

_MAX_STRIDE = 12
_IN_EVERY_MONTH = range(1, 29)
_MAX_QUOTED = 80


class _Kind(Enum):
    ODD = auto()
    PERIOD = auto()
    EXCEPT = auto()
    WEEKDAYS = auto()
    DATE = auto()
    CLOCK = auto()
    DAYTIME = auto()
    START = auto()
    PROVISO = auto()
    FILLER = auto()


_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = f"(?:{'|'.join(f'@{name}' for name in _WEEKDAY_NAMES)})"
_DAYS = f"(?:@a_workday|@a_weekend|{_DAY}(?:(?: @days_to | ?[-–] ?){_DAY})?)"
_HOURS = {"afternoon": 14, "midnight": 0, "morning": USUAL_HOUR, "noon": 12, "evening": 18, "night": 20}
_DAYTIME = f"(?:{'|'.join(f'(?P<{name}>@{name})' for name in _HOURS)})"
_EVERY = r"(?P<every>@every) (?:(?P<stride>\d{1,3}|@second_one|@third_one) )?"
_NO_QUANTITY = r"(?![.,]\d|\+| ?(?:@kilometres|@miles|@stars|@reviews|@rows)(?!\w))"
_CLOCK_MARK = "(?: ?(?:(?P<am>@before_noon)|(?P<pm>@after_noon)|@o_clock))"
_IS_A_CLOCK = r"\d\d?(?:[:h]\d\d|(?:\.\d\d)? ?(?:@before_noon|@after_noon|@o_clock))"
_AFTER_A_START = r"(?=[,.!]|$| (?:@every|@daily|@weekly|@fortnightly|@monthly|@at_a_time)(?!\w))"
# The longest match counts, and among equals the first. A start comes before a proviso, which would run on.
_PIECES = [
    (kind, pattern(rf"(?:{source})(?![\w'])(?!-(?!{_DAY})\w| @after_no_repeat\b)"))
    for kind, source in (
        (_Kind.PERIOD, "(?P<every>@fortnightly)(?P<fortnight>)"),
        (_Kind.PERIOD, "(?:on a )?(?P<every>(?P<day>@daily)|(?P<week>@weekly)|(?P<month>@monthly))"),
        (_Kind.PERIOD, f"{_EVERY}(?:(?P<day>@a_day)|(?P<week>@a_week)|(?P<month>@a_month))"),
        (_Kind.PERIOD, "(?P<every>(?P<month>@of_the_month))"),
        (_Kind.WEEKDAYS, f"(?:@on_a_day )?{_EVERY}(?P<days>{_DAYS})"),
        (_Kind.WEEKDAYS, "(?P<every>(?P<days>@many_days))"),
        (_Kind.WEEKDAYS, f"(?P<led>@on_a_day )?(?P<days>{_DAYS})"),
        (_Kind.EXCEPT, f"@but_not_on (?:@on_a_day )?(?P<days>{_DAYS})"),
        (_Kind.DATE, f"(?:{_EVERY})??(?P<led>@day_of_month{_NO_QUANTITY}|@first_day|(?P<last>@last_day))"),
        (
            _Kind.CLOCK,
            rf"""(?P<led>@at_a_time ?|(?={_IS_A_CLOCK}))(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d))?
            {_NO_QUANTITY}{_CLOCK_MARK}?(?P<another> @between_items \d\d?)?""",
        ),
        (_Kind.DAYTIME, f"(?:(?P<every>@every) |(?P<led>@in_the) |@at_a_time )?{_DAYTIME}"),
        (
            _Kind.ODD,
            r"""(?P<every>@odd_repeat|@every (?:(?:(?!24 hour )\d+|@second_one|@third_one|@some_number) )?
            (?:@other_period|@a_day|@a_week|@a_month))""",
        ),
        (_Kind.START, f"(?P<led>@to_begin) (?:(?:@on_a_day )?(?P<days>{_DAY})|@later_day){_AFTER_A_START}"),
        (_Kind.PROVISO, "@repeat_proviso"),
        (_Kind.FILLER, "@repeat_filler"),
    )
]
_ANY_SIGN = pattern(
    r"(?<!\w)(?:@every|@daily|@weekly|@monthly|@fortnightly|@many_days|@of_the_month|@odd_repeat|@to_begin)(?!\w)"
)
_WORD_START = re.compile(r"(?<![\w'-])\S")
_JOINT = pattern(r"[ ,/&+-]*(?:@between_items )?")
_NAMED_DAYS = [
    (pattern(r"(?<!\w)@a_workday(?!\w)"), WORKDAYS),
    (pattern(r"(?<!\w)@a_weekend(?!\w)"), (6, 7)),
]
_ONE_DAY = pattern(rf"(?<!\w)(?:{'|'.join(f'(?P<{name}>@{name})' for name in _WEEKDAY_NAMES)})(?!\w)")
_BEGINS_WITH_EVERY = pattern("@every ")
_THIRD = pattern("@third_one")
_ADJECTIVE = pattern("@describes_a_trade")
_NOUN = pattern(r" (?!@after_a_repeat(?!\w))\w")
_OPEN_BEFORE = pattern(r"(?<!\w)@opening_hours $")
_OPEN_AFTER = pattern(r" @closing_hours(?!\w)")
_TO_SCHEDULE = pattern(r"^@to_schedule(?= \S)")
_ONCE = pattern(r"(?:^|(?<=[ ,]))@just_once(?=(?: @courtesy)?[ ,.!]*$|,)")
_AROUND_A_CHANGE = pattern(
    r"^(?:(?:@i_meant|@but)(?:[ ,]+|$))|[ ,]*(?<!\w)(?:@instead|@courtesy)(?!\w)|[.!]+$"
)


@frozen
class _Piece:
    kind: _Kind
    found: re.Match[str]

    def __getitem__(self, group: str) -> str | None:
        return self.found.groupdict().get(group)


def take_repeat(wording: Wording, unread: list[str]) -> Repeat | None:
    """Words about opening hours, and a start with no repeat, go to *unread*."""
    verb = _TO_SCHEDULE.search(fold_letters(wording.text))
    pieces: list[_Piece] = []
    quoted: list[str] = []
    text, folded = wording.text, fold_letters(wording.text)
    runs = list(_runs(folded)) if _ANY_SIGN.search(folded) else []
    recurs = any(_recurs(run, folded) for run in runs)
    for run in reversed(runs):
        start, end = run[0].found.start(), run[-1].found.end()
        before, after = _OPEN_BEFORE.search(folded[:start]), _OPEN_AFTER.match(folded, end)
        if before or after:
            start, end = before.start() if before else start, after.end() if after else end
            unread.append(text[start:end])
        elif (
            _recurs(run, folded)
            or (recurs and run[0].kind is _Kind.CLOCK and not _NOUN.match(folded, end))
            or (run[0].kind is _Kind.START and recurs)
        ):
            pieces, quoted = run + pieces, [text[start:end], *quoted]
        elif run[0].kind is _Kind.START:
            unread.append(text[start:end])
        else:
            continue
        text = text[:start] + text[end:]
    if not (pieces or verb):
        wording.text = " ".join(text.split())
        return None
    words = " ".join(quoted) or wording.text[: verb.end() if verb else 0]
    wording.text = " ".join(text.split())
    wording.take(_TO_SCHEDULE)
    return _quoting(words, _added_up(pieces, None))


def unclear_among(unread: list[str]) -> Repeat | None:
    """Takes out what begins like a repeat, though nothing could read it: "every Mondey"."""
    if words := next((words for words in unread if _BEGINS_WITH_EVERY.match(fold_letters(words))), None):
        unread.remove(words)
        return _quoting(words, None)
    return None


def without_once(text: str) -> str | None:
    """The rest of a message that says "just once"; None for any other."""
    wording = Wording(text)
    if not wording.take(_ONCE):
        return None
    wording.take_all(_AROUND_A_CHANGE)
    return wording.text.strip(" ,")


def read_repeat(text: str) -> Repeat | None:
    """Of a text that says nothing else. Its "every" may be left out: "Monday 9:00"."""
    readings = (_whole_run(fold_letters(words)) for words in (f"every {text}", text))
    return next(filter(None, (_added_up(run, None) for run in readings)), None)


def amended(repeat: Repeat, text: str) -> Repeat | None:
    """*repeat* after a message that only gives it another day or time: "at 9", "no, on Friday"."""
    typed = Wording(text)
    typed.take_all(_AROUND_A_CHANGE)
    run = _whole_run(fold_letters(typed.text))
    if all(piece.kind is _Kind.FILLER for piece in run):
        return None
    return _quoting(typed.text, _added_up(run, repeat))


def _recurs(run: list[_Piece], folded: str) -> bool:
    start, end = run[0].found.start(), run[-1].found.end()
    is_a_trade = _ADJECTIVE.fullmatch(folded, start, end) and _NOUN.match(folded, end)  # "weekly newspapers"
    return any(piece["every"] for piece in run) and not is_a_trade


def _quoting(words: str, repeat: Repeat | None) -> Repeat:
    return evolve(repeat or Repeat(unclear=True), words=words[:_MAX_QUOTED])


def _whole_run(folded: str) -> list[_Piece]:
    run = _run_at(folded, 0)
    return run if run and run[-1].found.end() == len(folded) else []


def _runs(folded: str) -> Iterator[list[_Piece]]:
    end = 0
    for word in _WORD_START.finditer(folded):
        if word.start() >= end and (run := _run_at(folded, word.start())) and _may_lead(run):
            end = run[-1].found.end()
            yield run


def _may_lead(run: list[_Piece]) -> bool:
    """In "Santo Domingo cada lunes" and "de Marzo cada mes", a name ends where the run seems to begin."""
    first = run[0]
    return bool(first["every"]) or first["led"] is not None or first.kind is _Kind.EXCEPT


def _run_at(folded: str, start: int) -> list[_Piece]:
    run: list[_Piece] = []
    while pieces := [_Piece(kind, found) for kind, words in _PIECES if (found := words.match(folded, start))]:
        run.append(max(pieces, key=lambda piece: (piece.kind is _Kind.START, piece.found.end())))
        joint = _JOINT.match(folded, run[-1].found.end())
        start = joint.end() if joint else len(folded)
    return run


def _added_up(pieces: list[_Piece], before: Repeat | None) -> Repeat | None:
    """What is not said stays as *before*."""
    of = {kind: [piece for piece in pieces if piece.kind is kind] for kind in _Kind}
    weekdays = {day for piece in of[_Kind.WEEKDAYS] for day in _days_in(piece["days"] or "")}
    left_out = {day for piece in of[_Kind.EXCEPT] for day in _days_in(piece["days"] or "")}
    dates = {_date(piece) for piece in of[_Kind.DATE]}
    periods = {period for piece in of[_Kind.PERIOD] for period in Period if piece[period]}
    strides = {_stride(piece) for piece in pieces} - {1}
    recurs = any(piece["every"] for piece in pieces)
    time = _time(of[_Kind.CLOCK], of[_Kind.DAYTIME], before or Repeat())
    if of[_Kind.ODD] or of[_Kind.PROVISO] or time is None or len(periods) > 1 or len(strides) > 1:
        return None
    if not (before or recurs):
        return None
    if starts := of[_Kind.START]:
        # A schedule has no first day, so a start can only name the day of a weekly one.
        is_weekly = weekdays or Period.WEEK in periods or any(one["fortnight"] is not None for one in pieces)
        if not (recurs and is_weekly and all(piece["days"] for piece in starts)):
            return None
        weekdays |= {day for piece in starts for day in _days_in(piece["days"] or "")}
        if len(weekdays) > 1:
            return None
    if before and not recurs:
        if before.unclear and not (weekdays or dates):
            return None
        if not (weekdays or dates or left_out):
            return evolve(before, hour=time[0], minute=time[1])
        if left_out and not weekdays and before.period is Period.WEEK:
            weekdays = set(before.days)
        strides = {before.stride} if before.period is (Period.MONTH if dates else Period.WEEK) else set()
    if Period.DAY in periods and len(weekdays) == 1 and not left_out:
        return None  # "every day from Monday"
    if left_out:
        if weekdays and pieces[-1].kind is _Kind.WEEKDAYS:  # "except Saturday and Sunday"
            left_out, weekdays = left_out | weekdays, set()
        if not (weekdays := (weekdays or set(EVERY_DAY)) - left_out) or Period.WEEK in periods:
            return None
    if dates or Period.MONTH in periods:
        period, days = Period.MONTH, dates or {1}
        if weekdays or periods - {Period.MONTH} or not days <= {*_IN_EVERY_MONTH, LAST_DAY}:
            return None
    elif weekdays or Period.WEEK in periods or any(piece["fortnight"] is not None for piece in pieces):
        period, days = Period.WEEK, weekdays or {1}
    else:
        period, days = Period.DAY, set()
    stride = strides.pop() if strides else 1
    if not 1 <= stride <= _MAX_STRIDE or (stride > 1 and len(days) > 1):
        return None
    if period is Period.WEEK and len(days) == len(EVERY_DAY):
        period, days = Period.DAY, set()
    return Repeat(period, tuple(sorted(days)), *time, stride)


def _days_in(words: str) -> tuple[int, ...]:
    """Two days in one piece are a range, which may pass Sunday."""
    for name, days in _NAMED_DAYS:
        if name.search(words):
            return days
    named = [_WEEKDAY_NAMES.index(found.lastgroup or "") for found in _ONE_DAY.finditer(words)]
    return tuple((named[0] + step) % 7 + 1 for step in range((named[-1] - named[0]) % 7 + 1))


def _date(piece: _Piece) -> int:
    number = re.search(r"\d+", piece["led"] or "")
    return LAST_DAY if piece["last"] else int(number[0]) if number else 1


def _stride(piece: _Piece) -> int:
    if not (words := piece["stride"]):
        return 1 if piece["fortnight"] is None else 2
    return int(words) if words.isdecimal() else 3 if _THIRD.fullmatch(words) else 2


def _time(clocks: list[_Piece], daytimes: list[_Piece], before: Repeat) -> tuple[int, int] | None:
    usual = {hour for piece in daytimes for name, hour in _HOURS.items() if piece[name]}
    if len(clocks) > 1 or any(clock["another"] for clock in clocks) or len(usual) > 1:
        return None
    if not clocks:
        return (usual.pop(), 0) if usual else (before.hour, before.minute)
    (clock,) = clocks
    hour, minute = int(clock["hour"] or 0), int(clock["minute"] or 0)
    at_night = usual == {_HOURS["night"]} and hour % 12 < 5
    if hour <= 12 and (clock["am"] or at_night):
        hour %= 12
    elif hour < 12 and (clock["pm"] or max(usual, default=0) > 12 or (usual == {12} and hour < 5)):
        hour += 12
    return (hour, minute) if hour < 24 and minute < 60 else None
