"""An invented agency. Its work is done by the real engine, and then dated back."""

import trio
from attrs import frozen

from config.settings import Settings
from daemon.demo.provider import SampleProvider
from daemon.demo.sites import CRM
from daemon.demo.whatsapp import INSTANCE, SampleWhatsApp
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.ordering_by_text import Asked, read_request
from nursery_tasks.chat.scheduling_by_text import When, add_wanted, read_wanted, run_now
from nursery_tasks.clients.credit import add_credit, read_balance
from nursery_tasks.clients.invitations import invite
from nursery_tasks.clients.keys import create_key
from nursery_tasks.clients.profiles import set_profile
from nursery_tasks.database.controls import set_control
from nursery_tasks.database.pool import Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger import lists
from nursery_tasks.ledger.crm import read_export
from nursery_tasks.ledger.importing import import_list
from nursery_tasks.maps_fetch import adding_queries
from nursery_tasks.maps_fetch.adding_clients import add_clients
from nursery_tasks.maps_fetch.query_entries import NewQuery
from nursery_tasks.orders.kept import place_kept_order
from nursery_tasks.orders.lifecycle import stop_order
from nursery_tasks.orders.order import kept_origin
from nursery_tasks.reports.activity import is_busy
from nursery_tasks.runtime.bad_input import Notes
from nursery_tasks.webhooks.endpoints import add_endpoint
from nursery_tasks.webhooks.options import Options

SQL = load_statements(__file__)

_POLL_SECONDS = 0.05


@frozen
class _Client:
    name: str
    territory: str
    price_per_lead: str
    credit: int
    people: tuple[str, ...]


_CLIENTS = {
    "peak-dental": _Client(
        "Peak Dental Supply",
        "Denver CO; Boulder CO; Aurora CO; Lakewood CO",
        "0.40",
        2000,
        ("Sales desk", "Field team"),
    ),
    "lonestar-web": _Client("Lone Star Web Studio", "78701-78705; 78745; 78751", "0.25", 1500, ("Studio",)),
    "harbor-roast": _Client("Harbor Coffee Roasters", "97205; 97209; 97214", "0.30", 500, ("Wholesale",)),
    "prairie-pay": _Client("Prairie Payroll", "Kansas", "0.20", 10_000, ("Outreach",)),
}
_BULK = {
    "lonestar-web": [
        f"{trade} in {code}" for trade in ("electricians", "painters") for code in (78701, 78705)
    ],
    "prairie-pay": ["accountants in Colby KS"],
}
_FAILING_BULK = {
    "lonestar-web": [f"locksmiths in {code}" for code in (78701, 78702, 78703)],
    "prairie-pay": ["notaries in Salina KS", "notaries in Hays KS"],
}
_FAULTS = {"locksmiths": "The search timed out", "notaries": "Could not read the results page"}
_SUPPRESSED = b"Company,Phone\nA customer,+12025550117\nA former customer,+12025550142\n"


@frozen
class SampleAgency:
    database: Database
    settings: Settings
    provider: SampleProvider
    whatsapp: SampleWhatsApp

    async def set_up(self) -> None:
        usual, self.provider.seconds = self.provider.seconds, 0
        await self._add_clients()
        await self._do_past_work()
        await self._make_troubles()
        await self.database.transaction(lambda within: within.execute(SQL["date_back"]))
        self.provider.seconds = usual
        await self._start_open_orders()

    async def _add_clients(self) -> None:
        database, settings = self.database, self.settings
        entries = [("", {"client": tag, "postcodes": client.territory}) for tag, client in _CLIENTS.items()]
        await add_clients(database, entries, False, None, settings.country, Notes())
        for tag, client in _CLIENTS.items():
            profile = {"name": client.name, "price_per_lead": client.price_per_lead}
            await database.transaction(set_profile, tag, profile, settings.currency)
            await database.transaction(add_credit, tag, client.credit, "First invoice")
            for person in client.people:
                await self._say(person, (await database.transaction(invite, tag)).code)
        await database.transaction(invite, "peak-dental")
        await database.transaction(create_key, "peak-dental", "CRM")
        hook = Options(f"http://{CRM}/hooks", events=["order.finished"])
        await add_endpoint(database, settings, "peak-dental", hook)
        export = read_export(_SUPPRESSED, settings.country, notes := Notes())
        await import_list(database, lists.Owner("peak-dental"), "customers.csv", export, notes, dry_run=False)

    async def _do_past_work(self) -> None:
        await self._say("Sales desk", "30 dentists in 80302", "START")
        await self._say("Studio", "plumbers in 78704 without a website", "START")
        await self._say("Wholesale", "cafes in 97209", "START")
        await self._order("prairie-pay", "15 law firms in Topeka KS")
        await self._schedule("lonestar-web", "restaurants in 78701 without a website every weekday at 7:30")
        await self._schedule("peak-dental", "12 orthodontists in Boulder CO every Monday")
        await self._queue(_BULK)
        await self._wait_for_work()
        await self._say("Field team", "15 dental labs in Aurora CO with emails", "START")
        await self._say("Wholesale", "bakeries in 97214", "START")
        await self._order("peak-dental", "dentists in Boulder CO rated 4+")
        await self._order("prairie-pay", "15 auto repair shops in Lawrence KS")
        await self._wait_for_work()

    async def _make_troubles(self) -> None:
        self.provider.faults = _FAULTS
        await self._order("lonestar-web", "locksmiths in 78751")
        await self._queue(_FAILING_BULK)
        await self._wait_for_work()
        self.provider.faults = {}  # So that a retry works.
        async with self.provider.answering:
            order_id = await self._order("harbor-roast", "hotels in 97205")
            await self.database.transaction(stop_order, order_id, notifiers())
        await self._wait_for_work()
        left = await read_balance(self.database, "harbor-roast") or 0
        await self.database.transaction(add_credit, "harbor-roast", 35 - left, "Paid back")
        await self._say("Wholesale", "talk to a human", "Could we add Seattle to our territory?")

    async def _start_open_orders(self) -> None:
        """One runs for minutes. The second soon frees its slot, for the third and then for new ones."""
        self.provider.slow = {"car dealers": 4, "gyms": 30}
        await set_control(self.database, "limit", 2)
        await self._order("prairie-pay", "car dealers in Kansas")
        await self._order("lonestar-web", "gyms in 78703")
        await self._say("Sales desk", "oral surgeons in Lakewood CO", "START")

    async def _say(self, person: str, *texts: str) -> None:
        number = [one for client in _CLIENTS.values() for one in client.people].index(person)
        for text in texts:
            sent = await self.whatsapp.write(f"1303555011{number}", person, text)
            while await is_busy(self.database, INSTANCE, sent, with_orders=False):  # noqa: ASYNC110
                await trio.sleep(_POLL_SECONDS)

    async def _order(self, tag: str, text: str) -> int:
        request = await read_request(self.database, Asked(text, confirmed=True), tag, self.settings)
        return await self.database.transaction(
            lambda within: place_kept_order(
                within, tag, request, kept_origin("console"), self.settings, by_operator=True
            )
        )

    async def _schedule(self, tag: str, text: str) -> None:
        wanted = await read_wanted(self.database, Asked(text, confirmed=True), When(), tag, self.settings)
        schedule = await self.database.transaction(add_wanted, wanted, tag, self.settings)
        await self.database.transaction(run_now, schedule.id, self.settings)

    async def _queue(self, texts: dict[str, list[str]]) -> None:
        queries = [NewQuery("", tag, text, "US", None, None) for tag in texts for text in texts[tag]]
        await self.database.transaction(adding_queries.add, queries, False, Notes())

    async def _wait_for_work(self) -> None:
        while await self.database.fetchval(SQL["has_work"]):  # noqa: ASYNC110
            await trio.sleep(_POLL_SECONDS)
