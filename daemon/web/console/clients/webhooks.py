"""Where a client's orders, leads and low balances are posted."""

from typing import Annotated

from attrs import frozen
from msgspec import Meta

from daemon.web.console.clients.tab import ClientPath, ItemPath, find_client
from daemon.web.console.forms import about
from daemon.web.console.pages import Action, Done, Page, View, Visit
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import counted
from nursery_tasks.webhooks import endpoints, failures
from nursery_tasks.webhooks.options import MAX_BATCH, USUAL_BATCH, EventType, Options, columns_of

_FAILED_SHOWN = 10


@frozen
class Hook:
    url: str
    events: list[EventType]
    batch: Annotated[int, Meta(ge=1, le=MAX_BATCH)] | None = None
    header: str | None = None
    no_header: bool = False

    def options(self) -> Options:
        with about("header"):
            columns_of(Options(header=self.header))
        events = ["all"] if set(self.events) == set(EventType) else list(map(str, self.events))
        header = self.header or ("" if self.no_header else None)
        return Options(self.url, events, self.batch, self.batch is None, header)


async def show_webhooks(visit: Visit, path: ClientPath) -> View:
    client = await find_client(visit, path)
    return client.view(
        "webhooks",
        hooks=await endpoints.list_endpoints(visit.database, client.tag),
        failed=await failures.failed_events(visit.database, _FAILED_SHOWN, None, client.tag),
        events={str(kind): str(kind) for kind in EventType},
        usual_batch=USUAL_BATCH,
    )


async def add_webhook(visit: Visit, path: ClientPath, form: Hook) -> View:
    with about("url"):
        saved = await endpoints.add_endpoint(visit.database, visit.settings, path.tag, form.options())
    return await _with_secret(visit, path, saved, "The receiver checks each event's signature with it.")


async def change_webhook(visit: Visit, path: ItemPath, form: Hook) -> Done:
    with about("url"):
        saved = await endpoints.change_endpoint(visit.database, visit.settings, path.id, form.options())
    return Done("\n".join([f"Webhook {path.id} is changed.", *saved.notes]))


async def renew_webhook_secret(visit: Visit, path: ItemPath) -> View:
    saved = await endpoints.change_endpoint(
        visit.database, visit.settings, path.id, Options(), renew_secret=True
    )
    return await _with_secret(visit, path, saved, "The old one signs beside it for a day.")


async def test_webhook(visit: Visit, path: ItemPath) -> Done:
    outcome = await failures.send_test(visit.database, visit.settings, path.id)
    if outcome.error:
        raise BadInput(f"The test of webhook {path.id} was not delivered. {outcome.error}")
    return Done(f"The test was delivered. The receiver answered {outcome.status}.")


async def retry_webhook(visit: Visit, path: ItemPath) -> Done:
    count = await visit.database.transaction(failures.retry_endpoint, path.id)
    return Done(f"Webhook {path.id} is enabled, with {counted(count, 'event')} to send now.")


async def remove_webhook(visit: Visit, path: ItemPath) -> Done:
    await visit.database.transaction(endpoints.remove_endpoint, path.id)
    return Done(f"Webhook {path.id} is removed.")


async def _with_secret(visit: Visit, path: ClientPath, saved: endpoints.Saved, use: str) -> View:
    view = await show_webhooks(visit, path)
    title = f"The secret of webhook {saved.endpoint.id}"
    view.values["secret"] = {"title": title, "text": saved.secret, "use": " ".join([use, *saved.notes])}
    return view


ROUTES = [
    Page("/clients/{tag}/webhooks", show_webhooks),
    Action("/clients/{tag}/webhooks", add_webhook),
    Action("/clients/{tag}/webhooks/{id}", change_webhook),
    Action("/clients/{tag}/webhooks/{id}/secret", renew_webhook_secret),
    Action("/clients/{tag}/webhooks/{id}/test", test_webhook, seconds=60),
    Action("/clients/{tag}/webhooks/{id}/retry", retry_webhook),
    Action("/clients/{tag}/webhooks/{id}/remove", remove_webhook),
]
