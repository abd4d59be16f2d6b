"""The frame, under a page of its own that uses every macro."""

from datetime import UTC, date, datetime
from typing import Annotated, Literal

import pytest
import trio
from attrs import field, frozen
from msgspec import Meta

from daemon.web.console.forms import BadFields, Upload, about, read_fields
from daemon.web.console.pages import Action, Done, NotFound, Page, View, Visit, url
from daemon.web.console.rendering import environment
from daemon.web.console.routes import ROUTES
from nursery_tasks.runtime.bad_input import BadInput
from tests.fakes.browser import expect
from tests.fakes.console import HOSTILE, Operator

TEMPLATE = """
{% extends "layout.html" %}
{% block title %}{{ name }}{% endblock %}
{% block above %}{{ ui.back(url("/"), "Overview") }}{% endblock %}
{% block beside %}{{ ui.badge("Running", "info") }}{% endblock %}
{% block lead %}Made {{ now|when }}, {{ now|ago }}{% endblock %}
{% block actions %}{{ ui.link(url("/"), "Download", "primary", "download") }}{% endblock %}
{% block content %}
{{ ui.tabs("Parts", [(this().path, "Book"), (url("/"), "People")]) }}
{% for tone in ["good", "warn", "bad", "info"] %}{{ ui.notice("A notice.", tone) }}{% endfor %}
{% call ui.live("count", seconds=0.1) %}
  {% call ui.notice() %}<a href="{{ url('/') }}">Saved: {{ saved|length }}</a>{% endcall %}
{% endcall %}
<div class="split">
{% call ui.card("Notes", "All of them", ui.link(url("/"), "More", "small")) %}
  {% call ui.form(this().path, "get", "inline") %}
    {{ ui.field("after", "After", after) }}{{ ui.button("Filter") }}
  {% endcall %}
  {% call ui.table("Notes", ["Site", ">Leads", "Progress", "_Actions"]) %}
    {% for site in ["https://www.example.com/", "javascript:alert(1)", none] %}
    <tr><td>{{ ui.website(site) }}</td><td class="number">{{ 12345|number }}</td>
    <td>{{ ui.progress(1, 3, "Done") }}</td>
    <td>{{ ui.confirm(this().path, "Remove", "Remove it?", kind="danger small") }}</td></tr>
    {% endfor %}
  {% endcall %}
  {{ ui.pager(7) }}
  {{ ui.empty("Nothing yet", "It will be here.") }}
{% endcall %}
{% call ui.card("Add") %}{% call ui.folded("A note", open=true) %}
  {% call ui.form(url("/notes", name), upload=true) %}
    {{ ui.field("text", "Text", type="textarea", hint="Anything.") }}
    {{ ui.field("count", "Count", 1) }}
    {{ ui.field("file", "File", type="file") }}
    {{ ui.select("size", "Size", [("s", "Small"), ("l", "Large")]) }}
    {{ ui.choices("days", "Days", [(1, "Monday"), (2, "Tuesday")], [1], type="checkbox") }}
    {{ ui.checkbox("urgent", "Urgent", true) }}
    {{ ui.button("Save", "primary") }}
  {% endcall %}
{% endcall %}{% endcall %}
</div>
{% endblock %}
"""


@frozen
class Named:
    name: str


@frozen
class Filters:
    after: int | None = None


@frozen
class Note:
    text: Annotated[str, Meta(max_length=100)]
    count: Annotated[int, Meta(ge=1, le=5000)] = 1
    size: Literal["s", "l"] = "s"
    days: list[int] = field(factory=list)
    urgent: bool = False
    file: Upload | None = None
    day: date | None = None


@pytest.fixture
def saved():
    return []


@pytest.fixture
async def console(stage, saved):
    template = environment().from_string(TEMPLATE)

    async def show(visit: Visit, path: Named, query: Filters) -> View:
        if path.name == "missing":
            raise NotFound("such note")
        return View(template, name=path.name, after=query.after, saved=saved, now=datetime.now(UTC))

    async def save(visit: Visit, path: Named, form: Note) -> Done:
        await visit.database.execute("SELECT")
        if form.text == "closed":
            raise BadInput("The book is closed.")
        with about("text"):
            if form.text == "rude":
                raise BadInput("Be polite.")
        if form.text == "crash":
            raise RuntimeError("a secret")
        saved.append(form)
        return Done(f"Saved {form.text}", url("/notes", path.name))

    routes = [*ROUTES, Page("/notes/{name}", show), Action("/notes/{name}", save, max_body=5000)]
    return await Operator(stage, routes).sign_in()


async def test_a_page_in_a_browser(tab, saved):
    await tab.visit(url("/notes", HOSTILE))
    await expect(tab.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    await tab.get_by_label("Text").fill(f"\n{HOSTILE}\nmore")
    await tab.get_by_label("Count").fill(HOSTILE)
    await tab.get_by_label("Size").select_option("l")
    await tab.get_by_label("Tuesday").check()
    await tab.get_by_label("Urgent").uncheck()
    await tab.press_button("Save")
    await expect(tab.get_by_label("Count")).to_have_accessible_description(
        "Enter a whole number from 1 to 5,000."
    )
    await expect(tab.get_by_label("Count")).to_have_value(HOSTILE)
    await tab.check_page("frame")
    await tab.get_by_label("Count").fill("1,200")
    await tab.get_by_label("File").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"a"})
    await tab.get_by_role("button", name="Save").dblclick()
    await expect(tab.get_by_role("status")).to_contain_text(f"Saved {HOSTILE}")
    assert saved == [Note(f"{HOSTILE}\nmore", 1200, "l", [1, 2], False, Upload("a.csv", b"a"))]
    await tab.get_by_role("link", name="Saved: 1").focus()
    saved.append("from elsewhere")
    await expect(tab.get_by_role("link", name="Saved: 2")).to_be_focused()


async def test_a_form_sent_again_is_not_run_again(console, saved):
    page = await console.get("/notes/a")
    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(lambda: console.submit(page, "Save", text="one"))
    assert "sent already" in (await console.submit(page, "Save", text="one")).flash
    await console.submit(page, "Save", text="two")
    await console.submit("/notes/a", "Save", text="one")
    assert [note.text for note in saved] == ["one", "two", "one"]


async def test_a_message_shows_once(console):
    assert (await console.submit("/notes/a", "Save", text="it")).flash == "Saved it"
    assert (await console.get("/notes/a")).flash == ""


@pytest.mark.parametrize(
    ("text", "error"), [("closed", "The book is closed."), ("rude", "Be polite."), (" ", "Fill this in.")]
)
async def test_a_refusal_shows_once_and_keeps_the_text(console, text, error):
    page = await console.submit("/notes/a", "Save", text=text)
    assert (page.status, page.errors) == (422, [error])
    assert page.html.xpath("//textarea")[0].text.removeprefix("\n") == text


async def test_an_error_with_no_field_on_the_page_still_shows(console):
    page = await console.submit("/notes/a", "Save", text="a", day="soon")
    assert page.errors == ["Enter a date, as in 2026-03-31."]


async def test_filters_and_pages(console):
    page = await console.get("/notes/a", after="x")
    assert (page.errors, page.html.xpath("//input[@name='after']/@value")) == (
        ["Enter a whole number."],
        ["x"],
    )
    page = await console.get("/notes/a", after=3, q="a&b")
    assert page.html.xpath("//nav[@aria-label='Pages']/a/@href") == [
        "/console/notes/a?q=a%26b",
        "/console/notes/a?after=7&q=a%26b",
    ]
    assert page.html.xpath("//td/a/@href") == ["https://www.example.com/"]


async def test_each_action_is_logged_without_its_form(console):
    await console.submit("/notes/a", "Save", text="private")
    await console.submit("/notes/a", "Save", text="rude")
    rows = await console.database.fetch(
        "SELECT admin, command, obeyed FROM leadline.admin_commands ORDER BY id"
    )
    who = "console session 1"
    assert list(map(tuple, rows)) == [(who, "sign_in", True), (who, "save a", True), (who, "save a", False)]


async def test_failures_get_a_page_that_names_the_cause(console, saved):
    for path in ("/notes/missing", "/nowhere", "/notes/%00", "/static/nothing.css"):
        assert (await console.get(path)).status == 404
    large = await console.submit("/notes/a", "Save", text="a" * 6000)
    assert (large.status, saved) == (413, [])
    crashed = await console.submit("/notes/a", "Save", text="crash")
    assert (crashed.status, "a secret" in crashed.text) == (500, False)
    console.database = None
    assert "starting" in (await console.get("/")).text


async def test_a_form_leads_back_only_to_the_console(console):
    page = await console.submit("/", "Set the limit", _page="//elsewhere.example/console/")
    assert str(page.response.url) == "http://127.0.0.1/console/"


@pytest.mark.parametrize(
    ("name", "typed", "error"),
    [
        ("count", "0", "Enter a whole number from 1 to 5,000."),
        ("count", "1,5", "Enter a whole number from 1 to 5,000."),
        ("count", "1.000", "Enter a whole number from 1 to 5,000."),
        ("days", "9" * 30, "Enter a whole number."),
        ("text", "a" * 101, "Keep this to 100 characters."),
        ("text", "a\0", "This holds the character NUL, which cannot be stored."),
        ("size", "m", "Choose one of the options."),
        ("file", "a.csv", "Choose a file."),
        ("day", "null", "Enter a date, as in 2026-03-31."),
    ],
)
def test_what_a_field_refuses(name, typed, error):
    with pytest.raises(BadFields) as raised:
        read_fields({"text": ["a"], name: [typed]}, Note)
    assert raised.value.by_field == {name: error}
