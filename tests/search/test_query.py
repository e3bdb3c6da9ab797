import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from histories import continuing, day, opened, talk
from session_recall.errors import RequestError
from session_recall.search.planning.query import Clause, leaves, parse

SYNTAX = st.lists(
    st.sampled_from(["AND", "OR", "NOT", "NEAR(", "(", ")", '"', "*", ",", "a", "x1", "池", " ", " "])
)


def shape(node):
    return (node.operator, *map(shape, node.operands)) if isinstance(node, Clause) else node.label


@settings(max_examples=400)
@given(st.text() | SYNTAX.map("".join) | SYNTAX.map(" ".join))
def test_any_string_gives_terms_that_cannot_leave_their_quotes_or_a_mend(text):
    with suppress(RequestError):
        query = parse(text)
        assert query.terms
        for term in (*query.terms, *leaves(query.condition)):
            assert term.words
            assert not set("".join(term.words + term.spelling)) & set('"*() \0')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x OR y z", ("OR", "x", ("AND", "y", "z"))),
        ("x AND NOT y OR z", ("OR", ("NOT", "x", "y"), "z")),
        ("x NOT (y OR z", ("NOT", "x", ("OR", "y", "z"))),
        ("x) OR y", ("OR", "x", "y")),
        ('"x y" z*', ("AND", "x y", "z*")),
        ('what was the "x y" about', "x y"),
    ],
)
def test_precedence_is_that_of_fts5(text, expected):
    assert shape(parse(text).condition) == expected


@pytest.mark.parametrize("text", ["cats or dogs", "call f(x) first", "2 * 3", 'a 5" disk'])
def test_ordinary_text_is_not_syntax(text):
    assert parse(text).condition is None


@pytest.mark.parametrize(
    "text", ["(" * 4_000 + "x OR y", " OR ".join(map(str, range(99))), "x OR NOT y"], ids=len
)
def test_a_query_past_a_limit_is_refused(text):
    with pytest.raises(RequestError):
        parse(text)


WORDS = ["amber", "ambush", "birch", "cedar", "delta", "ember", "fjord", "grove"]


def expression(chance, depth):
    """A query, and whether a conversation (a list of messages) satisfies it."""
    first, second = chance.sample(WORDS, 2)
    if depth == 0:
        return chance.choice(
            [
                (first, lambda texts: any(first in text for text in texts)),
                (f'"{first} {second}"', lambda texts: any(f"{first} {second}" in text for text in texts)),
                (f"{first[:3]}*", lambda texts: any(f" {first[:3]}" in f" {text}" for text in texts)),
            ]
        )
    (left, holds), (right, also) = (expression(chance, chance.randrange(depth)) for _ in range(2))
    return chance.choice(
        [
            (f"({left} AND {right})", lambda texts: holds(texts) and also(texts)),
            (f"({left} OR {right})", lambda texts: holds(texts) or also(texts)),
            (f"({left} NOT {right})", lambda texts: holds(texts) and not also(texts)),
        ]
    )


async def test_strict_syntax_agrees_with_a_simple_model(tmp_path):
    chance, model, sessions = random.Random(3), {}, []
    for name in "abcdefghijklmnopqrstuvwxyzABCD":
        texts = model[name] = [" ".join([*chance.sample(WORDS, 2), str(n)]) for n in range(3)]
        sessions += [talk(f"{name}1", *texts[:2]), continuing(f"{name}1", f"{name}2", texts[2], at=day(1))]
    async with opened(tmp_path, *sessions) as ask:
        for _ in range(80):
            query, holds = expression(chance, 3)
            found = sorted(each["session_id"][0] for each in await ask.pages(query, limit=10))
            assert found == sorted(name for name, texts in model.items() if holds(texts)), query


def test_each_word_inside_near_counts_as_a_term():
    def near(count):
        return f"NEAR({' '.join(f'word{n}' for n in range(count))}, 5)"

    assert len(parse(near(64)).condition.words) == 64
    for query in (near(200), f"{near(40)} OR {near(40)}", f"what was the {near(65)}"):
        with pytest.raises(RequestError, match="64 terms"):
            parse(query)
