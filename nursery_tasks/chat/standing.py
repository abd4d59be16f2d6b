"""All that the answer to a person depends on, read at once: a distant database charges by the statement."""

from attrs import field, frozen

from nursery_tasks.chat import confirmations, handover
from nursery_tasks.chat.confirmations import Target, confirmation_endings, target_of
from nursery_tasks.chat.homes import homes_of, sender_country
from nursery_tasks.chat.session import Session, session_of
from nursery_tasks.clients import profiles, quotas, territories
from nursery_tasks.clients.accounts import Account
from nursery_tasks.clients.profiles import Profile, profile_of
from nursery_tasks.clients.quotas import RecentOrder
from nursery_tasks.clients.territory_areas import likeliest_country
from nursery_tasks.database.pool import Connection, Row
from nursery_tasks.database.statements import inlined, load_statements
from nursery_tasks.orders import status
from nursery_tasks.orders.status import OrderFile, OrderStatus
from nursery_tasks.places.postcodes import Territory

SQL = load_statements(__file__)
_CLIENT = "(SELECT client_tag FROM leadline.access_codes WHERE id = accounts.code_id)"
FACTS = SQL["facts"].format(
    with_admins=inlined(handover.SQL["in_force"], "accounts.id"),
    last_order=inlined(status.LAST_ORDER, "accounts.id"),
    recent_orders=inlined(quotas.SQL["recent_orders"], "accounts.id"),
    last_file=inlined(status.LAST_FILE, "accounts.id"),
    territory=inlined(territories.SQL["territory"], _CLIENT),
    profile=inlined(profiles.SQL["profile"], _CLIENT),
)
_READ = SQL["read"].format(facts=FACTS, target=inlined(confirmations.SQL["target"], "$2", "$3", "$4"))


@frozen
class Standing:
    account: Account
    session: Session = field(factory=Session)
    last: OrderStatus | None = None
    file: OrderFile | None = None
    recent_orders: list[RecentOrder] = field(factory=list)
    territory: Territory | None = None  # None: may order anywhere
    target: Target | None = None  # what the message quotes or reacts to
    provider_paused: bool = False
    profile: Profile = field(factory=Profile)  # of the client
    with_admins: bool = False  # the chat is handed over
    balance: int | None = None  # of its client; None: no limit
    has_schedules: bool = False
    scheduled_order: int | None = None  # one that is open, which is never the *last*

    def homes(self, default_country: str) -> tuple[str, ...]:
        client, sender = self.profile.country, sender_country(self.account.aliases)
        if not client and self.territory and sender and sender != default_country:
            client = likeliest_country(self.territory, (default_country, sender))
        return homes_of(client, sender, default_country)


async def read_standing(connection: Connection, account: Account, refers_to: str) -> Standing:
    (row,) = await connection.fetch(
        _READ, account.id, refers_to, list(account.aliases), confirmation_endings()
    )
    return standing_of(account, row)


def standing_of(account: Account, row: Row) -> Standing:
    """*row* has the columns of ``FACTS``, and ``target``."""
    last, file = row["last_order"], row["last_file"]
    return Standing(
        account,
        session_of(row["session"]),
        last and status.status_of(last),
        file and OrderFile(file["id"], file["file_id"], file["summary"]),
        row["recent_orders"],
        None if account.client_tag is None else territories.territory_of(row["territory"]),
        target_of(row["target"]),
        row["provider_paused"],
        profile_of(row["profile"]),
        with_admins=row["with_admins"],
        balance=row["balance"],
        has_schedules=row["has_schedules"],
        scheduled_order=row["scheduled_order"],
    )
