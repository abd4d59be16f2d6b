"""The manual's links lead somewhere, and its recipe for deleting a person works."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


async def test_the_recipe_for_deleting_a_person_leaves_only_other_people(chat):
    gone, other = "15555550101", "15555550102"
    async with chat.tree():
        for person in (gone, other):
            await chat.order(person)
            assert (await chat.hear(person)).file_name
    database = chat.database
    account = await database.fetchval("SELECT min(id) FROM leadline.accounts")
    [recipe] = re.findall(r"BEGIN;(.*?)COMMIT;", (ROOT / "docs/limits.md").read_text("utf-8"), re.DOTALL)
    await database.execute(recipe.replace("= 7", f"= {account}"))
    for table in ("aliases", "orders", "outbox"):
        left = await database.fetchval(f"SELECT string_agg(row::text, ' ') FROM leadline.{table} AS row")
        assert other in left and gone not in left
    assert await database.fetchval("SELECT count(*) FROM leadline.files") == 1
