"""Stand-ins for DataForSEO, Serper and SerpApi, written from their documents and from recorded replies.

Each is a ``FakeProvider`` and takes the same ``answer``, so all four can serve one map. ``calls`` holds what
was asked in the first provider's words, ``requests`` as it was sent. ``quirks`` varies what is unverified.
"""

import json
import re
from base64 import b64encode
from contextlib import asynccontextmanager
from urllib.parse import unquote_plus, urlencode

from starlette.requests import Request

from tests.fakes.provider import KEY, FakeProvider, html_page, status
from tests.fakes.wire import serve_on_wire

_VIEW = r"(-?\d+(?:\.\d{1,7})?),(-?\d+(?:\.\d{1,7})?),(\d+)z"


def cid(record):
    return record.get("business_id") and str(int(record["business_id"].partition(":")[2], 16))


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}


def _address(record):
    return ", ".join(record.get("full_address_array") or ()) or None


def _view(text, prefix=""):
    if text is None:
        return {}
    if not (view := re.fullmatch(prefix + _VIEW, text)) or not 3 <= int(view[3]) <= 21:
        return {"invalid": "position"}
    return {"lat": view[1], "lng": view[2], "zoom": view[3]}


class _StandIn(FakeProvider):
    def __init__(self, answer, key=KEY, quirks=()):
        super().__init__(answer, key, short_pages=False)
        self.quirks = set(quirks)
        self.balance = 1234
        self.requests = []

    @property
    def url(self):
        return self.wire.url + self.path

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        sent = json.loads(await request.body()) if request.method == "POST" else dict(request.query_params)
        self.requests.append(sent)
        is_search = (request.method, scope["path"]) == (self.method, self.path)
        params = _given(self._asked(sent)) if is_search else sent
        await super().__call__(scope | {"query_string": urlencode(params).encode()}, receive, send)

    def _at_the_door(self, call):
        if call.path not in (self.path, self.account_path) or (call.path == self.path and not call.params):
            return html_page(404)
        if not self._knows(call):
            return self.bad_key()
        if call.path == self.account_path:
            return self._account()
        if "invalid" in call.params:
            return self.bad_request(call.params["invalid"])
        return None if self.balance > 0 else self.no_credit()

    def _results(self, params):
        return self.listing(
            [self.record(one) if isinstance(one, dict) else one for one in self._page(params)], params
        )


class FakeSerper(_StandIn):
    method, path, account_path = "POST", "/maps", "/account"

    def _asked(self, sent):
        page, view = sent.get("page", 1), _view(sent.get("ll"), "@")
        unplaced = {"invalid": "ll is required for pagination"} if page > 1 and not view else {}
        return (
            {"query": sent["q"], "lang": sent.get("hl"), "limit": 20, "offset": 20 * (page - 1)}
            | view
            | unplaced
        )

    def _knows(self, call):
        return call.headers.get("x-api-key") == self.key

    def _account(self):
        return status(200, {"balance": self.balance, "rateLimit": 50})

    def _error(self, code, message, http=None):
        return status(http or code, {"message": message, "statusCode": code})

    def bad_key(self):
        return self._error(403, "Unauthorized.")

    def bad_request(self, why):
        return self._error(400, why)

    def no_credit(self):
        return self._error(400, "Not enough credits")

    def too_fast(self):
        return self._error(429, "Slow down")

    def error_in_a_200(self, message):
        return self._error(500, message, http=200)

    def listing(self, records, params):
        reply = {"searchParameters": {"q": params["query"]}, "credits": 3}
        if "terse" not in self.quirks:
            reply["ll"] = (
                f"@{params.get('lat', 40.01)},{params.get('lng', -105.27)},{params.get('zoom', 14)}z"
            )
        return status(200, reply | ({} if "terse" in self.quirks and not records else {"places": records}))

    def record(self, one):
        return _given(
            {
                "title": one.get("name"),
                "address": _address(one),
                "latitude": one.get("latitude"),
                "longitude": one.get("longitude"),
                "rating": one.get("rating"),
                "ratingCount": one.get("review_count"),
                "type": next(iter(one.get("types", ())), None),
                "types": one.get("types"),
                "website": one.get("website"),
                "phoneNumber": _national(one),
                "openingHours": {day: spans[0] for day, spans in one.get("working_hours", {}).items()}
                or None,
                "cid": cid(one),
                "fid": one.get("business_id"),
                "placeId": one.get("place_id"),
            }
        )


def _national(record):
    phone = record.get("phone_number")
    return phone and re.sub(r"^\+1(\d{3})(\d{3})", r"(\1) \2-", phone)


class FakeSerpApi(_StandIn):
    method, path, account_path = "GET", "/search.json", "/account.json"

    def _asked(self, sent):
        start = int(sent.get("start", 0))
        asked = {"query": sent["q"], "lang": sent.get("hl"), "limit": 20, "offset": start}
        valid = (sent.get("engine"), sent.get("type")) == ("google_maps", "search") and not start % 20
        return (
            asked
            | _view(sent.get("ll"), "@")
            | {"api_key": sent.get("api_key")}
            | ({} if valid else {"invalid": "parameter"})
        )

    def _knows(self, call):
        return call.params.get("api_key") == self.key

    def _account(self):
        return status(200, {"api_key": self.key, "total_searches_left": self.balance})

    def bad_key(self):
        return status(
            401, {"error": "Invalid API key. Your API key should be here: https://serpapi.com/manage-api-key"}
        )

    def bad_request(self, why):
        return status(400, {"error": f"Unsupported {why}."})

    def no_credit(self):
        return status(429, {"error": "Your account has run out of searches."})

    def too_fast(self):
        return status(429, {"error": "Your account has been throttled: it exceeds its hourly throughput."})

    def error_in_a_200(self, message):
        return status(200, {"search_metadata": {"status": "Error"}, "error": message})

    def listing(self, records, params):
        reply, offset = {"search_metadata": {"status": "Success"}}, int(params["offset"])
        if not records:
            return status(200, reply | {"error": "Google hasn't returned any results for this query."})
        if len(records) == 1 and not offset:
            [one] = records
            hours = [{day: text} for day, text in one.pop("operating_hours", {}).items()]
            return status(
                200, reply | {"place_results": one | {"type": one.pop("types", []), "hours": hours}}
            )
        if len(records) == 20 and "terse" not in self.quirks:
            reply["serpapi_pagination"] = {"next": f"{self.url}?start={offset + 20}"}
        return status(200, reply | {"local_results": records})

    def record(self, one):
        closed = (
            "Permanently"
            if one.get("is_permanently_closed")
            else one.get("is_temporarily_closed") and "Temporarily"
        )
        point = _given({"latitude": one.get("latitude"), "longitude": one.get("longitude")})
        return _given(
            {
                "title": one.get("name"),
                "place_id": one.get("place_id"),
                "data_id": one.get("business_id"),
                "data_cid": cid(one),
                "gps_coordinates": point or None,
                "rating": one.get("rating"),
                "reviews": one.get("review_count"),
                "type": next(iter(one.get("types", ())), None),
                "types": one.get("types"),
                "address": _address(one),
                "phone": _national(one),
                "website": one.get("website"),
                "open_state": f"{closed} closed" if closed else one.get("state"),
                "unclaimed_listing": one.get("is_claimed") is False or None,
                "operating_hours": {
                    day.lower(): spans[0] for day, spans in one.get("working_hours", {}).items()
                }
                or None,
            }
        )


class FakeDataForSeo(_StandIn):
    method, path, account_path = "POST", "/v3/serp/google/maps/live/advanced", "/v3/appendix/user_data"

    def __init__(self, answer, key=f"me@agency.example:{KEY}", quirks=()):
        super().__init__(answer, key, quirks)

    def _asked(self, sent):
        [task] = sent
        depth = task.get("depth", 100)
        asked = {"query": unquote_plus(task["keyword"]), "lang": task["language_code"], "limit": depth}
        placed = task.keys() & {"location_coordinate", "location_code", "location_name"}
        invalid = {} if len(placed) == 1 and 0 < depth <= 700 else {"invalid": "location or depth"}
        return asked | _view(task.get("location_coordinate")) | invalid

    def _knows(self, call):
        return call.headers.get("authorization") == f"Basic {b64encode(self.key.encode()).decode()}"

    def task(self, code, message, result=None, cost=0):
        task = {"status_code": code, "status_message": message, "cost": cost, "result": result}
        return status(200, {"status_code": 20000, "status_message": "Ok.", "cost": cost, "tasks": [task]})

    def _refusal(self, code, message, http=200):
        if "terse" not in self.quirks and http == 200:
            return self.task(code, message)
        return status(http, {"status_code": code, "status_message": message, "cost": 0, "tasks": None})

    def _account(self):
        return self.task(
            20000, "Ok.", [{"login": self.key.partition(":")[0], "money": {"balance": self.balance}}]
        )

    def bad_key(self):
        return self._refusal(40100, "You are not authorized to access this resource.", 401)

    def bad_request(self, why):
        return self.task(40501, f"Invalid Field: '{why}'.")

    def no_credit(self):
        return self._refusal(40200, "Payment Required.", 402 if "terse" in self.quirks else 200)

    def too_fast(self):
        return self._refusal(40209, "Too many simultaneous queries.")

    def error_in_a_200(self, message):
        return self.task(40101, message, cost=0.002)

    def listing(self, records, params):
        if not records:
            if "terse" in self.quirks:
                return self.task(20000, "Ok.", [{"items_count": 0, "items": None}], 0.002)
            return self.task(40102, "No Search Results.", cost=0.002)
        extras = [
            {"type": "maps_paid_item", "title": "An ad"},
            {"type": "maps_search", "title": "Boulder", "category": "Area"},
        ]
        return self.task(
            20000, "Ok.", [{"items": extras + records}], round(0.002 * -(-len(records) // 100), 3)
        )

    def record(self, one):
        category, *others = one.get("types") or [None]
        address, rating = _address(one), one.get("rating")
        state = (
            "closed_forever"
            if one.get("is_permanently_closed")
            else "temporarily_closed"
            if one.get("is_temporarily_closed")
            else "close"
        )
        span = {"open": {"hour": 8, "minute": 0}, "close": {"hour": 17, "minute": 0}}
        days = {
            day.lower(): None if spans == ["Closed"] else [span]
            for day, spans in one.get("working_hours", {}).items()
        }
        return {
            "type": "maps_search",
            "title": one.get("name"),
            "url": one.get("website"),
            "phone": one.get("phone_number")
            and re.sub(r"^(\+1\d{3})(\d{3})", r"\1-\2-", one["phone_number"]),
            "address": address,
            "address_info": {
                "city": one.get("city") and one["city"].partition(",")[0],
                "zip": next(iter(re.findall(r"\d{5}$", address or "")), None),
                "country_code": address and "US",
            },
            "rating": rating and {"value": rating, "votes_count": one.get("review_count")},
            "category": category,
            "additional_categories": others or None,
            "latitude": one.get("latitude"),
            "longitude": one.get("longitude"),
            "place_id": one.get("place_id"),
            "cid": cid(one),
            "feature_id": one.get("business_id"),
            "is_claimed": one.get("is_claimed"),
            "work_hours": {"current_status": state, "timetable": days} if days else None,
        }


class FirstProvider(FakeProvider):
    """With the same faults by name as the others."""

    def __init__(self, answer, key=KEY, quirks=()):
        super().__init__(answer, key, short_pages="terse" in quirks)

    def no_credit(self):
        return status(200, {"status": "error", "message": "Insufficient credits"})

    def too_fast(self):
        return status(429)

    def error_in_a_200(self, message):
        return status(200, {"status": "failed", "message": message})


STAND_INS = {
    "provider": FirstProvider,
    "dataforseo": FakeDataForSeo,
    "serper": FakeSerper,
    "serpapi": FakeSerpApi,
}


@asynccontextmanager
async def fake_source(name, answer, **options):
    """Its ``settings`` point Leadline at it."""
    fake = STAND_INS[name](answer, **options)
    async with serve_on_wire(fake) as fake.wire:
        fake.settings = {"PLACES_SOURCE": name, "EXTERNAL_API_URL": fake.url, "SCRAPER_API_KEY": fake.key}
        yield fake
