"""How much each term of a query counts."""

import math
import re
from collections.abc import Sequence

import numpy as np

from session_recall.search import weights
from session_recall.search.evidence import Floats
from session_recall.search.gather import Gatherer, Postings, episode_count
from session_recall.search.query import Query
from session_recall.search.terms import Term
from session_recall.text.english import EVERYDAY_STEMS, stem
from session_recall.text.tokens import is_unspaced, words

_reported_speech = re.compile(
    r"\bdid I (\w+ )?(ask|say|tell|want|request|propose|suggest|complain)\b", re.IGNORECASE
)


def shares(query: Query, gatherer: Gatherer, gathered: Sequence[Postings]) -> Floats:
    """The terms' weights, which sum to 1."""
    worth = np.array(
        [
            _rarity(gatherer, each) * _recurrence(each) * _form(query, each.sought.term) * each.sought.trust
            for each in gathered
        ]
    )
    return np.asarray(worth / worth.sum())


def is_identifier(term: Term) -> bool:
    return (len(term.words) > 1 and not is_unspaced(term.words[0])) or bool(term.spelling)


def is_name(query: Query, term: Term) -> bool:
    """Capitalised, and not merely for starting the query."""
    label = term.label
    return label[1:] != label[1:].lower() or (label[0].isupper() and not query.text.startswith(label))


def is_about_the_user(query: Query) -> bool:
    typed = set(words(query.text))
    return bool(typed & {"i", "my"}) and not typed & {"you", "your", "we", "our"}


def asks_what_the_user_said(query: Query) -> bool:
    return bool(_reported_speech.search(query.text))


def _rarity(gatherer: Gatherer, postings: Postings) -> float:
    meta = gatherer.archive.meta
    total = meta.get("turns", 0) + meta.get("tool_rows", 0) * ("tool" in gatherer.roles)
    holders: float = gatherer.size(postings.sought)
    if postings.is_whole and not postings.sought.is_counted:
        holders = min(holders or math.inf, len(postings.found) / (gatherer.scope.share or 1))
    holders = min(holders, total)
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _recurrence(postings: Postings) -> float:
    rate = weights.USUAL_RECURRENCE
    if postings.is_whole:
        rate = (len(postings.found) + 1.5) / (episode_count(postings.found) + 1)
    return float(min(rate, weights.MOST_RECURRENCE) ** weights.RECURRENCE)


def _form(query: Query, term: Term) -> float:
    need = weights.TERM_NEEDS[term.need]
    if term.need == "required" and is_identifier(term):
        return weights.IDENTIFIER
    if is_name(query, term):
        return need * weights.NAME
    return need * (weights.EVERYDAY if len(term.words) == 1 and stem(term.words[0]) in EVERYDAY_STEMS else 1)
