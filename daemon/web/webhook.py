"""A gateway's webhook: the one path that faces the internet.

Nothing is parsed before its signature holds, and nothing is answered 200 before it is committed. The
gateway repeats whatever gets another answer.
"""

import math
from collections.abc import Awaitable, Callable, Sequence

import structlog
import trio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from config.settings import Settings
from daemon.observe.health import Health
from daemon.web.server import read_body
from nursery_tasks.database.pool import DatabaseAway
from nursery_tasks.whatsapp.gateway import CallRefused, Inbound, Item, Skipped, Status, Webhook
from nursery_tasks.whatsapp.gateways import gateway_class

log = structlog.get_logger()

PATH = "/webhooks/whatsapp"
MAX_BODY = 3 * 2**20  # Meta's own limit
ANSWER_SECONDS = 10.0
_MAX_BODIES = 32  # in memory at once
_MAX_WRITERS = 3  # of the pool's connections
_WARN_EVERY_SECONDS = 60

# Returns whether all of it is now stored.
Take = Callable[[Sequence[tuple[str, Item]]], Awaitable[bool]]


class Endpoint:
    def __init__(self, webhook: Webhook, take: Take) -> None:
        self._webhook = webhook
        self._take = take
        self._bodies = trio.Semaphore(_MAX_BODIES)
        self._warned_at: dict[str, float] = {}
        self.routes = [Route(PATH, self._subscribe), Route(PATH, self._deliver, methods=["POST"])]

    async def _subscribe(self, request: Request) -> Response:
        try:
            answer = self._webhook.challenge(request.query_params)
        except CallRefused as refusal:
            return self._refuse(403, str(refusal))
        log.info("The webhook's address was verified.")
        return PlainTextResponse(answer)

    async def _deliver(self, request: Request) -> Response:
        try:
            signature = self._webhook.signature(request.headers)
            with trio.move_on_after(ANSWER_SECONDS):
                async with self._bodies:
                    if (body := await read_body(request, MAX_BODY)) is None:
                        return self._refuse(413, f"its body is larger than {MAX_BODY >> 20} MB")
                    if await self._take(self._webhook.read(signature, body)):
                        return PlainTextResponse("Stored.\n")
        except CallRefused as refusal:
            return self._refuse(403, str(refusal))
        except ClientDisconnect:
            return Response(status_code=400)
        return self._refuse(503, "it cannot be stored just now")

    def _refuse(self, status: int, reason: str) -> Response:
        # Anybody can call, and must not be able to fill the log.
        if trio.current_time() - self._warned_at.get(reason, -math.inf) >= _WARN_EVERY_SECONDS:
            self._warned_at[reason] = trio.current_time()
            log.warning("A webhook call was refused.", reason=reason)
        return PlainTextResponse(f"Refused: {reason}.\n", status)


class Keeper:
    """Stores for whichever daemon owns the chat side, so a standby or a draining one takes calls too."""

    def __init__(self, health: Health, webhook: Webhook) -> None:
        self._webhook = webhook
        self._health = health
        self._writers = trio.Semaphore(_MAX_WRITERS)

    async def take(self, items: Sequence[tuple[str, Item]]) -> bool:
        if (branches := self._health.ready_branches()) is None:
            return False
        wanted: list[tuple[str, Inbound | Status]] = []
        for instance, item in items:
            if isinstance(item, Skipped):
                log.info("Skipped a WhatsApp event.", reason=item.reason, instance=instance[:64])
            elif instance not in branches.pumps:
                log.warning(
                    "Skipped an event for a number not in WHATSAPP_INSTANCES.", instance=instance[:64]
                )
            else:
                wanted.append((instance, item))
                if isinstance(item, Inbound):
                    branches.pumps[instance].link.gateway.note_heard(item)
        if wanted:
            try:
                async with self._writers:
                    await branches.database.transaction(self._webhook.keep, wanted)
            except DatabaseAway:
                return False
            for topic in {"inbox", *(f"statuses:{instance}" for instance, _ in wanted)}:
                branches.listener.ring(topic)
        return True


def webhook_routes(settings: Settings, health: Health) -> list[Route]:
    if not (open_webhook := gateway_class(settings).webhook):
        return []
    webhook = open_webhook(settings)
    return Endpoint(webhook, Keeper(health, webhook).take).routes
