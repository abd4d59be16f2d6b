"""Calls to Evolution's REST API about one instance."""

from typing import Any
from urllib.parse import quote

from attrs import field, frozen

from nursery_tasks.runtime.payloads import Records, camel_case, key, structure_or_empty
from nursery_tasks.whatsapp.gateways import baileys
from nursery_tasks.whatsapp.gateways.api import Api
from nursery_tasks.whatsapp.gateways.evolution.errors import read_error
from nursery_tasks.whatsapp.gateways.evolution.events import Update


@frozen
class Page:
    records: Records | None = None


@frozen(field_transformer=camel_case)
class Answer:
    """Each route fills one or two of these."""

    error: bool = False  # how /instance/connect fails, with HTTP 200
    instance: Update = Update()
    sent: baileys.Key = field(default=baileys.Key(), metadata=key("key"))
    messages: Page = Page()
    subject: str = ""
    code: str = ""
    pairing_code: str = ""
    enabled: bool = False
    events: list[str] = field(factory=list)


class InstanceApi(Api):
    def __init__(self, url: str, key: str, instance: str, seconds: tuple[float, float]) -> None:
        super().__init__(url, {"apikey": key}, key, read_error, seconds)
        self._instance = instance

    async def ask(self, route: str, body: object = None, **options: Any) -> Answer:
        """A GET, or a POST of *body*."""
        path = route.format(instance=quote(self._instance, safe=""))
        parsed = await self.call("GET" if body is None else "POST", path, json=body, **options)
        if (answer := structure_or_empty(parsed, Answer)).error:
            raise read_error(200, {"response": parsed}, self._key)
        return answer

    async def state(self) -> str:
        return (await self.ask("/instance/connectionState/{instance}")).instance.state
