"""Calling the API as its users do."""

import httpx

from daemon.web.api.routes import OPERATIONS
from daemon.web.api.serving import Api
from nursery_tasks.clients.keys import create_key
from tests.fakes.harness import settings_of


class ApiCallers:
    """``acme = await api.caller("acme")`` is an httpx client with a key of acme's; no tag is the operator.

    It calls the app in this process. Orders run once a ``stage.tree()`` is open beside it.
    """

    def __init__(self, stage, operations=OPERATIONS, **given):
        self.database = stage.database
        self.app = Api(operations, settings_of(**stage.environment(**given)), lambda: self.database)
        self.stranger = self.with_key(None)

    async def key(self, tag=None):
        return (await self.database.transaction(create_key, tag)).secret

    async def caller(self, tag=None):
        return self.with_key(await self.key(tag))

    def with_key(self, key):
        return httpx.AsyncClient(
            transport=httpx.ASGITransport(self.app),
            base_url="http://127.0.0.1/api/v1",
            headers={"Authorization": f"Bearer {key}"} if key else {},
        )


def problem_of(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    assert response.json()["status"] == status
    return response.json()
