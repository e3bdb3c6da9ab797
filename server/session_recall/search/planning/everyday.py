"""Tells the everyday words that only shape a question, as in "first come up", from those in its subject."""

from itertools import pairwise

from msgspec.structs import replace

from session_recall.search.planning.plan import Plan
from session_recall.stores.base import Index, Lookup
from session_recall.text.tokens import words

# Of the passages with a word, at least this share have it in a phrase that is set, as "first aid" is.
_SET_PHRASE_SHARE = 0.01


async def without_everyday_words(index: Index, plan: Plan) -> Plan:
    """Return the plan with those of a sentence no longer required, unless they form a set phrase."""
    required = {
        each.term.words: each for each, is_one in zip(plan.terms, plan.is_required, strict=True) if is_one
    }
    loose = {word for word, each in required.items() if each.term.is_everyday}
    telling = required.keys() - loose
    if plan.query.is_short or plan.query.is_strict or not (loose and telling):
        return plan
    for phrase in set(pairwise(words(plan.query.text))):
        for word, other in ((phrase[:1], phrase[1:]), (phrase[1:], phrase[:1])):
            if word in loose and other in telling and (counts := required[other].lookup.counts):
                having = await index.conversations(Lookup((phrase,)), plan.scope)
                if len(having) > _SET_PHRASE_SHARE * sum(counts):
                    loose.remove(word)
    return replace(plan, is_required=plan.is_required & [each.term.words not in loose for each in plan.terms])
