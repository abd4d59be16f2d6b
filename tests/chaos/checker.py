"""What a run leaves behind, and the rules that it must meet. Pure.

Messages and calls are as the stand-ins saw them, not as the daemons recorded them.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import pairwise

from attrs import Factory, frozen

WINDOW_SECONDS = 60
REFUND = "did not count against your daily limit"
PARTIAL = "The list is partial"
ROBOTS = "1555558"  # how the numbers of auto-responders begin
MAX_ROBOT_REPLIES = 5


@frozen
class Query:
    status: str
    reason: str | None
    parked: bool
    found: int | None
    kept: int | None  # what its row says
    stored: int  # what the results table holds


@frozen
class Order:
    chat: str
    finished: bool
    charged: bool


@frozen
class Message:
    chat: str
    time: float
    text: str
    rows: tuple | None = None  # of its spreadsheet


@frozen
class Exit:
    signal: str | None  # the one that it was sent
    code: int
    last_words: str


@frozen
class Person:
    client: str
    twin: str  # a customer without a client who orders the same


@frozen
class Client:
    book: list[str]  # the businesses' names
    bulk_leads: int  # in the results table
    credit: int | None  # what the load gave it
    balance: int | None
    entries: list[tuple[str, int]]  # kind and leads


@frozen
class Kept:
    """An order of the API or of a schedule, as the API shows it."""

    id: int
    client: str
    whole: bool
    leads: list[str]


@frozen
class Run:
    due: float
    ran: float
    order: int | None
    skipped: str | None


@frozen
class Schedule:
    """Due at *first*, and then every minute on the minute. It was paused some time after *until*."""

    first: float
    runs: list[Run]
    next: float
    until: float


@frozen
class Post:
    endpoint: str | None  # its client. None hears of everybody
    id: str
    causes: tuple | None  # each a client, a type, and a lead's name or an order's id. None: a bad signature
    accepted: bool


@frozen
class Record:
    queries: dict[int, Query]
    results: list[tuple]
    handed_on: list[str]  # websites given to the e-mail scraper
    customers: list[str]
    orders: list[Order]
    messages: list[Message]  # oldest first
    per_minute: float
    gap: float
    exits: list[Exit]
    crashes: list[str]
    processes_left: list[str]
    people: dict[str, Person] = Factory(dict)  # the customers who order for a client
    clients: dict[str, Client] = Factory(dict)
    answers: dict[str, list] = Factory(dict)  # to each client's requests under one Idempotency-Key
    schedules: dict[str, Schedule] = Factory(dict)  # by client
    kept: list[Kept] = Factory(list)
    endpoints: list[str | None] = Factory(list)
    endings: list[tuple] = Factory(list)  # of all orders, as the causes of a post
    posts: list[Post] = Factory(list)
    calls: int = 0
    spoiled_calls: int = 0
    repeated_calls: int = 0
    fenced_off: int = 0
    takeovers: int = 0
    unfinished: str | None = None


def run_finished(run, calm):
    if run.unfinished:
        yield run.unfinished


def queries_completed_or_parked(run, calm):
    for id, query in run.queries.items():
        if query.status != "auto_completed" and not (query.parked and query.reason):
            yield f"query {id} is {query.status}, with reason {query.reason!r}"


def results_equal_a_fault_free_run(run, calm):
    for id in sorted(run.queries.keys() | calm.queries.keys()):
        ours, theirs = run.queries.get(id), calm.queries.get(id)
        if not ours or not theirs or (ours.status, ours.found) != (theirs.status, theirs.found):
            yield f"query {id} is {ours}, but {theirs} without faults"
        elif (ours.kept or 0) != ours.stored:
            yield f"query {id} says that it kept {ours.kept} leads, but {ours.stored} are stored"
    for what, ours, theirs in (
        ("lead", Counter(run.results), Counter(calm.results)),
        ("e-mail job", Counter(run.handed_on), Counter(calm.handed_on)),
    ):
        yield from (f"{what} missing: {row}" for row in theirs - ours)
        yield from (f"{what} too many: {row}" for row in ours - theirs)
    whole = {message.chat: Counter(message.rows) for message in files_of(calm)}
    # People of one client who order the same get one list between them.
    lists = defaultdict(list)
    for number, file in enumerate(files_of(run)):
        person = run.people.get(file.chat)
        lists[(person.client, person.twin) if person else (number, file.chat)].append(file)
    for (_, twin), files in lists.items():
        ours, theirs = Counter(row for file in files for row in file.rows), whole.get(twin, Counter())
        if ours - theirs or (theirs - ours and not any(PARTIAL in file.text for file in files)):
            yield f"the file for {files[0].chat} differs: {ours.total()} rows against {theirs.total()}"


def orders_delivered_once_or_refunded(run, calm):
    placed = Counter(order.chat for order in run.orders)
    yield from (f"{chat} has {placed[chat]} orders" for chat in run.customers if placed[chat] != 1)
    files = Counter(file.chat for file in files_of(run))
    refunds = Counter(message.chat for message in run.messages if REFUND in message.text)
    for order in run.orders:
        outcome = (files[order.chat], refunds[order.chat])
        if not order.finished or outcome != ((1, 0) if order.charged else (0, 1)):
            yield f"{order} got {outcome[0]} files and {outcome[1]} refund messages"


def no_book_holds_a_business_twice(run, calm):
    for tag, client in run.clients.items():
        yield from (f"{tag} has {name} {n} times" for name, n in Counter(client.book).items() if n > 1)


def balances_equal_entries_and_deliveries(run, calm):
    sent = Counter()
    for file in files_of(run):
        if person := run.people.get(file.chat):
            sent[person.client] += len(file.rows)
    for order in run.kept:
        sent[order.client] += len(order.leads)
    for tag, client in run.clients.items():
        delivered = sent[tag] + client.bulk_leads
        charged = -sum(leads for kind, leads in client.entries if kind != "credit")
        if not delivered == charged == len(client.book):
            yield f"{tag} got {delivered} leads, was charged {charged} and has {len(client.book)} in its book"
        entered = sum(leads for _, leads in client.entries)
        if client.credit is None:
            if client.balance is not None:
                yield f"{tag} was given no credit, but has a balance of {client.balance}"
        elif not client.balance == entered == client.credit - delivered >= 0:
            yield f"{tag} has {client.balance}, entries of {entered} and got {delivered} for {client.credit}"


def an_idempotency_key_gives_one_order(run, calm):
    for tag, answers in run.answers.items():
        placed = [order.id for order in run.kept if order.client == tag]
        if len(placed) != 1 or set(answers) != set(placed):
            yield f"{tag} has the orders {placed}, and was answered {answers}"


def each_due_time_runs_once(run, calm):
    """A late run stands for all the times up to it."""
    for tag, schedule in run.schedules.items():
        due = [*(one.due for one in schedule.runs), schedule.next]
        expected = [schedule.first, *((one.ran // 60 + 1) * 60 for one in schedule.runs)]
        if due != expected or schedule.next <= schedule.until:
            yield f"{tag} was due at {due}, not at {expected} and on past {schedule.until}"
        for one in schedule.runs:
            if one.ran < one.due or (one.order is None) != (one.skipped == "still_running"):
                yield f"{tag} has {one}"
        placed = [order.id for order in run.kept if order.client == tag]
        if placed != [one.order for one in schedule.runs if one.order]:
            yield f"{tag} has the orders {placed} for {schedule.runs}"


def kept_lists_equal_a_fault_free_run(run, calm):
    """A schedule's runs give one list between them."""
    for tag in sorted({order.client for order in run.kept}):
        ours, theirs = (
            Counter(name for order in record.kept if order.client == tag for name in order.leads)
            for record in (run, calm)
        )
        if ours - theirs or (theirs - ours and any(one.whole for one in run.kept if one.client == tag)):
            yield f"{tag} got {ours.total()} leads against {theirs.total()}"


def every_cause_has_its_event(run, calm):
    causes = {
        *run.endings,
        *((tag, "leads.added", name) for tag, client in run.clients.items() for name in client.book),
    }
    prepaid = {(tag, "balance.low", None): client for tag, client in run.clients.items() if client.credit}
    # A refund may have raised a balance again.
    low = {cause for cause, client in prepaid.items() if client.balance <= client.credit // 10}
    refunded = {cause for cause, client in prepaid.items() if "refund" in dict(client.entries)}
    for endpoint in run.endpoints:
        posts = [post for post in run.posts if post.endpoint == endpoint and post.causes]
        accepted = {cause for post in posts if post.accepted for cause in post.causes}
        posted = {cause for post in posts for cause in post.causes}
        due = {cause for cause in causes | low if endpoint in (None, cause[0])}
        yield from (f"endpoint {endpoint} never accepted {cause}" for cause in due - accepted)
        yield from (f"endpoint {endpoint} was told of {cause}" for cause in posted - due - refunded)


def events_are_signed_and_keep_their_ids(run, calm):
    ids, contents = defaultdict(set), defaultdict(set)
    for post in run.posts:
        if post.causes is None:
            yield f"the signature of {post.id} is wrong"
            continue
        contents[post.id].add((post.endpoint, post.causes))
        for cause in post.causes:
            if cause[1] != "balance.low":  # which can happen again
                ids[post.endpoint, cause].add(post.id)
    yield from (f"{cause} came as {sorted(its)}" for cause, its in ids.items() if len(its) > 1)
    yield from (f"{id} stood for {len(its)} events" for id, its in contents.items() if len(its) > 1)


def no_message_sent_twice(run, calm):
    for (chat, text), count in Counter((message.chat, message.text) for message in run.messages).items():
        if count > 1 and chat in run.customers:
            yield f"{chat} was told {count} times: {text}"


def auto_responders_get_silence(run, calm):
    for chat, count in Counter(message.chat for message in run.messages).items():
        if chat.startswith(ROBOTS) and count > MAX_ROBOT_REPLIES:
            yield f"{chat} was answered {count} times"


def send_pace_kept(run, calm):
    if (most := fullest_window(run)) > run.per_minute:
        yield f"{most} messages in {WINDOW_SECONDS} s, against a limit of {run.per_minute}"
    yield from (f"two messages {gap * 1000:.0f} ms apart" for gap in gaps_of(run) if gap < run.gap)


def daemons_end_only_when_told(run, calm):
    for exit in run.exits:
        if exit.signal != "SIGKILL" and exit != Exit("SIGTERM", 0, "Goodbye."):
            yield str(exit)


def no_task_crashed(run, calm):
    yield from run.crashes


def no_process_left(run, calm):
    yield from run.processes_left


RULES = (
    run_finished,
    queries_completed_or_parked,
    results_equal_a_fault_free_run,
    orders_delivered_once_or_refunded,
    no_book_holds_a_business_twice,
    balances_equal_entries_and_deliveries,
    an_idempotency_key_gives_one_order,
    each_due_time_runs_once,
    kept_lists_equal_a_fault_free_run,
    every_cause_has_its_event,
    events_are_signed_and_keep_their_ids,
    no_message_sent_twice,
    auto_responders_get_silence,
    send_pace_kept,
    daemons_end_only_when_told,
    no_task_crashed,
    no_process_left,
)


def check(run, calm):
    """The breaches, by the name of their rule. *calm* is the same load without faults."""
    found = {
        rule.__name__: [*rule(run, calm), *(f"without faults: {breach}" for breach in rule(calm, calm))]
        for rule in RULES
    }
    return {name: breaches for name, breaches in found.items() if breaches}


def files_of(run):
    return [message for message in run.messages if message.rows is not None]


def gaps_of(run):
    return [later.time - earlier.time for earlier, later in pairwise(run.messages)]


def fullest_window(run):
    times = [message.time for message in run.messages]
    return max((bisect_left(times, at + WINDOW_SECONDS) - first for first, at in enumerate(times)), default=0)
