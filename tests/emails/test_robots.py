import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.emails.robots import RulesCache, allows, parse_rules

ALL = "User-agent: *\n"


@pytest.mark.parametrize(
    ("text", "target", "allowed"),
    [
        (ALL + "Disallow: /*contact", "/en/contact", False),
        (ALL + "Disallow: /\nAllow: /contact", "/contact", True),
        (ALL + "Disallow: /a\nAllow: /a", "/a", True),
        (ALL + "Disallow:", "/", True),
        (ALL + "Disallow: /$", "/a", True),
        (ALL + "Disallow: /*?", "/a?b", False),
        (ALL + "Disallow: /A", "/a", True),
        (ALL + "Disallow: /é", "/%c3%a9", False),
        (ALL + "Disallow: /%62", "/b", False),
        (ALL + "Disallow: /a%2Fb", "/a/b", True),
        (ALL + "Disallow: /a%2A", "/a*", False),
        ("\ufeffUSER-AGENT : * # all\r\rSitemap: x\rdisallow:/ # none", "/", False),
        ("Disallow: /", "/", True),
        ("User-agent: lead\nDisallow: /", "/", True),
        (ALL + "Disallow: /\nUser-agent: Leadline/1.0", "/", True),
        ("User-agent: LEADLINE\nUser-agent: b\nDisallow: /a\n" + ALL + "Allow: /a", "/a", False),
        ("User-agent: leadline\nDisallow: /a\nUser-agent: leadline\nDisallow: /b", "/b", False),
        (ALL + "Disallow: /" + "*a" * 500 + "b", "/" + "a" * 1900, True),
    ],
    ids=lambda value: str(value)[:50],
)
def test_rules(text, target, allowed):
    assert allows(parse_rules(text.encode()), target) is allowed


@given(st.text("ab*", max_size=6), st.booleans(), st.text("ab", max_size=6))
def test_patterns_agree_with_regular_expressions(pattern, anchored, path):
    pattern = f"/{pattern}{'$' * anchored}"
    rules = parse_rules(f"{ALL}Disallow: {pattern}".encode())
    assert allows(rules, f"/{path}") is not bool(re.match(pattern.replace("*", ".*"), f"/{path}"))


@pytest.mark.parametrize(
    "line", ["User-agent: bot{}", "useragent:b{}", " USER  AGENT b{}", "\x0cUser-agent: {}"]
)
def test_thousands_of_agents_that_share_thousands_of_rules_count_as_one(line):
    agents = [line.format(number) for number in range(10_000)]
    rules = parse_rules("\n".join([*agents, *["Disallow: /a"] * 10_000, ALL, "Disallow: /b"]).encode())
    assert len(set(rules.splitlines())) <= 5
    assert (allows(rules, "/a"), allows(rules, "/b")) == (True, False)


def test_the_cache_is_bounded_in_size_and_age():
    cache = RulesCache(capacity=1200)
    cache.put("a", "-/a", 0)
    cache.put("b", "", 0)
    assert cache.get("a", 1) == "-/a"
    cache.put("c", "", 1)
    assert [cache.get(origin, 2) for origin in "abc"] == ["-/a", None, ""]
    assert cache.get("a", 24 * 3600) is None
