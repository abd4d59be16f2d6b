"""The benchmarks and their page agree."""

import pytest

from tests.benchmarks.__main__ import BENCHMARKS
from tests.benchmarks.figures import MACHINE, PAGE, block_names, with_block


def page_of(one, two):
    return f"A\n<!-- figures: one -->\n{one}<!-- end -->\nB\n<!-- figures: two -->\n{two}<!-- end -->\nC\n"


def test_every_benchmark_has_one_block_and_every_block_a_benchmark():
    assert sorted(block_names(PAGE.read_text(encoding="utf-8"))) == sorted([MACHINE, *BENCHMARKS])


@pytest.mark.parametrize("before", ["", "old\n\nfigures\n"])
def test_only_the_named_block_is_rewritten(before):
    assert with_block(page_of(before, "kept\n"), "one", r"new \1") == page_of("\nnew \\1\n\n", "kept\n")


def test_figures_without_a_block_are_refused():
    with pytest.raises(LookupError, match="three"):
        with_block(page_of("", ""), "three", "new")
