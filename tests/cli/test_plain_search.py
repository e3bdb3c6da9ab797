"""A search that is run without Typer does what it would have done with it."""

from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cli_kit import archived, chat, cli, process
from session_recall.cli import plain_search

OPTIONS = [*plain_search._TEXT_OPTIONS, *plain_search._NUMBER_OPTIONS, "also", "json", "no-sync"]
WORDS = st.sampled_from(
    [
        *(f"--{name}" for name in OPTIONS),
        *("--max_chars", "--limit=2", "--lim", "--window", "--", "-", "-x", "-2", "json"),
        *("2", "007", "２", "²", "1.5", "9" * 30, "", " two words ", "café", "\udcff"),
    ]
)


def through_typer(*words):
    with patch.object(plain_search, "parse", return_value=None):
        return cli("search", *words)


@given(st.lists(WORDS, max_size=6).filter(plain_search.parse))
def test_the_tool_is_given_the_same_arguments(words):
    with patch("session_recall.cli.answers.ask") as ask:
        assert cli("search", *words) == through_typer(*words)
    plain, typed = (
        ({name: value for name, value in call.args[0].items() if value not in (None, ())}, call.kwargs)
        for call in ask.call_args_list
    )
    assert plain == typed


@pytest.mark.parametrize(
    "words",
    [
        ["starter"],
        ["--json", "sourdough", "--also", "levain", "--also", "starter", "--limit", "1", "feed"],
        ["starter", "--json", "--sort", "sideways"],
        ["starter", "--after", "whenever"],
    ],
)
def test_the_output_and_status_are_the_same(tmp_path, words):
    archived(tmp_path, chat("bread", "How do I keep a starter?", "Feed the levain twice a day."))
    assert plain_search.parse(words)
    assert process("search", *words) == through_typer(*words)
