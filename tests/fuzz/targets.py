"""Each parser, called as the product calls it, and what then becomes of its result."""

import gzip
import io
import json
import math
from collections.abc import Callable
from contextlib import aclosing
from datetime import UTC, datetime
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import Path

import attrs
import trio
from hypothesis import strategies as st

from config.load import SettingsError, load_settings
from nursery_tasks.chat.admin import admin_command
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.chat.catalogues import read_catalogues
from nursery_tasks.chat.conversation import Situation, answer
from nursery_tasks.chat.ordering_by_text import Asked, read_draft
from nursery_tasks.chat.parsing import intent
from nursery_tasks.chat.parsing.file_options import columns_in
from nursery_tasks.chat.scheduling_by_text import read_times
from nursery_tasks.chat.session import Session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import accounts
from nursery_tasks.database.pool import Database
from nursery_tasks.emails import client, robots
from nursery_tasks.emails.choice import choose
from nursery_tasks.emails.fetcher import Fetcher
from nursery_tasks.emails.links import Kind
from nursery_tasks.files.formats import Column, Format, Layout
from nursery_tasks.files.importer_files import importer_document
from nursery_tasks.files.layouts import IMPORTERS
from nursery_tasks.files.spreadsheet import write_leads
from nursery_tasks.ledger.crm import read_export
from nursery_tasks.ledger.importing import import_list
from nursery_tasks.ledger.lists import Owner
from nursery_tasks.maps_fetch import adding_queries
from nursery_tasks.maps_fetch.adding_clients import add_clients
from nursery_tasks.maps_fetch.client_entries import read_clients_file
from nursery_tasks.maps_fetch.query_entries import read_queries, read_queries_file
from nursery_tasks.net.http_client import HttpClient, Reply
from nursery_tasks.net.urls import parse_url
from nursery_tasks.places.geojson import read_polygons
from nursery_tasks.places.own_area import own_area
from nursery_tasks.places.sources.overture import store
from nursery_tasks.places.sources.overture.features import BadFile
from nursery_tasks.places.sources.overture.formats import read_features
from nursery_tasks.places.sources.registry import SOURCES
from nursery_tasks.places.sources.source import Search, SearchFailed
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.payloads import parse_json, structure_or_empty
from nursery_tasks.runtime.text import clean
from nursery_tasks.schedules.recurrence import next_runs, read_cron
from nursery_tasks.whatsapp.gateway import MAX_TEXT, Inbound
from nursery_tasks.whatsapp.gateways import waha_wire
from nursery_tasks.whatsapp.gateways.builtin import wire as builtin_wire
from nursery_tasks.whatsapp.gateways.cloud import errors as cloud_errors
from nursery_tasks.whatsapp.gateways.cloud.wire import read_webhook
from nursery_tasks.whatsapp.gateways.evolution import errors as evolution_errors
from nursery_tasks.whatsapp.gateways.evolution import events, packets
from tests.fakes import sources
from tests.fakes.harness import settings_of
from tests.fuzz import samples
from tests.fuzz.mutations import binary_files, json_files, text_files, texts, workbooks

NOW = datetime(2027, 1, 15, tzinfo=UTC)
HOMES = ("US",)
SETTINGS = settings_of(FIND_EMAILS="true", EXTERNAL_API_URL="http://127.0.0.1:9", SCRAPER_API_KEY="me:secret")
_SITE = parse_url("https://acme.test/")


@attrs.frozen
class World:
    """Hypothesis is synchronous, so the targets run in a thread beside Trio's."""

    database: Database
    folder: Path

    def call(self, function, *args, **options):
        return trio.from_thread.run(partial(function, *args, **options))

    def transaction(self, work, *args):
        return self.call(self.database.transaction, work, *args)

    def file(self, content):
        (path := self.folder / "input").write_bytes(content)
        return path

    def add_clients(self, entries):
        notes = Notes()
        return self.call(add_clients, self.database, entries, True, None, "US", notes), notes.lines()

    def prepare(self):
        self.add_clients([("", {"client": "acme", "postcodes": "80302"})])
        self.transaction(accounts.identify, ("15555550101@c.us",))

    def store(self, value):
        """Postgres gives back every text and number in *value* unchanged."""
        leaves = list(_leaves(value))
        assert self.call(self.database.fetchval, "SELECT $1::jsonb", leaves) == leaves


def _leaves(value):
    if attrs.has(type(value)):
        value = attrs.astuple(value, recurse=False)
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _leaves(item)
    elif isinstance(value, float | Decimal):
        assert math.isfinite(value), "a number is not finite"
    elif isinstance(value, int):
        assert abs(value) < 2**63, "a number is too large for a bigint"
    elif isinstance(value, str | Exception | Path) and not isinstance(value, Enum):
        yield str(value)


@attrs.frozen
class Target:
    inputs: st.SearchStrategy
    read: Callable  # is given the world and one input; what it returns is stored
    refusal: type[Exception] | tuple = ()  # the parser's documented error


def chat(world, messages):
    session, answers = Session(), []
    for text in [*messages, "START"]:
        text = clean(text, MAX_TEXT)  # as every gateway does
        message = Inbound("id", "chat", ("me",), NOW.timestamp(), text=text)
        meant = intent.read(message.text, homes=HOMES)
        say = Texts(meant.language or "en")
        answers.append(answer(Situation(session, NOW.timestamp()), message, meant, say))
        session = answers[-1].session
    return answers


def typed_order(world, text):
    names = dict.fromkeys("schedule choice example point client radius_km near area".split(), "it")
    return read_draft(Asked(text=text), HOMES, False, SETTINGS, names, recurring=True)


def times(read, world, text):
    recurrence = read(text)
    assert next_runs(recurrence, "Europe/Berlin", NOW)
    return recurrence, str(recurrence)


def admin(world, text):
    return world.transaction(admin_command, clean(f"ADMIN {text}", MAX_TEXT), Caller("shell"), SETTINGS)


def territory(world, text):
    return world.add_clients([("", {"client": "bolt", "postcodes": text})])


def clients_file(world, content):
    table = read_clients_file(content, None, None, None)
    return world.add_clients(table.rows), table.notes


def queries_file(world, content):
    table, notes = read_queries_file(content, "acme", None, None), Notes()
    queries = read_queries(table.rows, "acme", None, notes)
    return world.transaction(adding_queries.queue, queries, True, True, notes), table.notes


def suppression_list(world, content):
    export = read_export(content, "US", notes := Notes())
    return world.call(import_list, world.database, Owner("acme"), "list", export, notes, replace=True)


def settings_file(world, content):
    return load_settings({}, world.file(content), searching=True)


def texts_file(world, content):
    return read_catalogues(attrs.evolve(SETTINGS, texts_file=world.file(content), bot_name="Mia"))


def waha(world, frame):
    return waha_wire.read_frame(frame, "default")


def evolution(world, frame):
    packet = packets.Parser().read("42/default," + frame.decode(errors="replace"))
    return events.read_event(packet.name, packet.payload, "default")


def builtin(world, frame):
    return builtin_wire.read_event(structure_or_empty(parse_json(frame), builtin_wire.Frame))


def cloud(world, body):
    return read_webhook(body)


def gateway_errors(world, body):
    readers = waha_wire.read_error, evolution_errors.read_error, cloud_errors.read_error
    return [read(status, parse_json(body)) for read in readers for status in (400, 500)]


class _Answering(HttpClient):
    def __init__(self, body):
        self.body = body

    async def request(self, *_, **__):
        return Reply(200, {}, self.body)


def provider(name, world, body):
    async def search():
        async with aclosing(SOURCES[name](SETTINGS)) as source:
            real, source._http = source._http, _Answering(body)
            try:
                return await source.search(Search("dentists", country="US"))
            finally:
                source._http = real

    try:
        found = world.call(search)
    except SearchFailed as failure:
        world.store([failure, failure.cost])  # in `api_status`
        raise
    _write(found.places)
    return found


def _write(places):
    for format in Format:
        write_leads(io.BytesIO(), places, [], format=format, columns=list(Column))
    for layout in IMPORTERS:
        importer_document("leads.csv", places, Layout(layout))


def page(world, body):
    reply = client.Reply(200, {"content-type": "text/html"}, body)
    read = Fetcher(decoding=True)._read(reply, _SITE, lambda: None)
    return choose([(Kind.LISTED, read)], [_SITE.host]), read.socials, str(read.forward)


def robots_file(world, body):
    return robots.allows(robots.parse_rules(body), "https://acme.test/a/b")


def outline(world, content):
    return own_area("outline", read_polygons(world.file(content))[0], HOMES)


def overture(world, content):
    features = read_features(io.BufferedReader(io.BytesIO(content)))
    world.call(store.load, world.database, features, 0.2, store.Tally())


def _tables(tables):
    books = [samples.workbook(tables[0])]
    return st.one_of(text_files(tables), text_files(tables), workbooks(books), binary_files(books))


_STAND_INS = {
    "provider": sources.FirstProvider,
    "dataforseo": sources.FakeDataForSeo,
    "serper": sources.FakeSerper,
    "serpapi": sources.FakeSerpApi,
}
_GZIPPED = [gzip.compress(json.dumps(sample).encode(), mtime=0) for sample in samples.OVERTURE]

TARGETS = {
    "chat_requests": Target(st.lists(texts(samples.REQUESTS), min_size=1, max_size=2), chat),
    "chat_commands": Target(st.tuples(st.sampled_from(samples.REQUESTS), texts(samples.COMMANDS)), chat),
    "typed_orders": Target(texts(samples.REQUESTS), typed_order, BadInput),
    "schedule_phrases": Target(texts(samples.TIMES), partial(times, read_times), BadInput),
    "cron": Target(texts(samples.CRONS), partial(times, read_cron), BadInput),
    "admin_commands": Target(texts(samples.ADMIN_COMMANDS), admin),
    "columns": Target(texts(samples.COLUMNS), lambda _, text: columns_in(text)[0]),
    "territories": Target(texts(samples.TERRITORIES), territory, BadInput),
    "clients_files": Target(_tables(samples.CLIENTS), clients_file, BadInput),
    "queries_files": Target(_tables(samples.QUERIES), queries_file, BadInput),
    "suppression_lists": Target(_tables(samples.SUPPRESSION_LISTS), suppression_list, BadInput),
    "settings_files": Target(text_files(samples.SETTINGS), settings_file, SettingsError),
    "texts_files": Target(text_files(samples.TEXTS_FILES), texts_file, SettingsError),
    "waha": Target(json_files(samples.WAHA), waha),
    "evolution": Target(json_files(samples.EVOLUTION), evolution),
    "builtin": Target(json_files(samples.BUILTIN), builtin),
    "cloud": Target(json_files(samples.CLOUD), cloud),
    "gateway_errors": Target(json_files(samples.GATEWAY_ERRORS), gateway_errors),
    **{
        name: Target(json_files(samples.replies(stand_in)), partial(provider, name), SearchFailed)
        for name, stand_in in _STAND_INS.items()
    },
    "pages": Target(text_files(samples.PAGES), page),
    "robots": Target(text_files(samples.ROBOTS), robots_file),
    "outlines": Target(json_files(samples.OUTLINES), outline, BadInput),
    "overture": Target(json_files(samples.OVERTURE) | binary_files(_GZIPPED), overture, BadFile),
}
