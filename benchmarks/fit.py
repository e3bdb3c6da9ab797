"""Fits the weights in search/weights.py, and cross-validates the fit. It never reads a held-out question.

python benchmarks/fit.py DATA --coding-2 HOME --work FOLDER               # words
python benchmarks/fit.py DATA --coding-2 HOME --work FOLDER --semantic --sets coding-2 coding locomo

It prints the weights to paste in. The current ones choose the candidates, and the strength is fitted to the
current ranking, so run it again until nothing moves. With --semantic, only the weights of meaning are free.
"""

import argparse
import asyncio
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import labelled
from labelled import Question, plain
from retrieval import build
from session_recall.search import weights
from session_recall.search.rank import rank
from session_recall.search.search import FEWEST_EPISODES
from session_recall.services.runtime import Runtime
from session_recall.tool import retrieve
from session_recall.tool.call import Call
from session_recall.tool.request import Request

FOLDS = 5
CANDIDATES = 150
PASSAGES_IN_A_REPLY = 8
RIDGE = 0.02
# What a set's questions count for together, however many it has.
SET_WEIGHTS = {"coding-2": 1_400, "coding": 270, "longmemeval": 350, "pooled": 350, "locomo": 270}
# How often only a document has the answer is not known. This takes it for one question on coding-2 in twenty-five.
SET_WEIGHTS["documents"] = 60

Array = NDArray[np.float64]


@dataclass
class Case:
    """A question's candidate passages."""

    source: str
    name: str
    fold: int
    features: Array
    sessions: NDArray[np.int64]
    answers: NDArray[np.bool_]
    in_right_session: NDArray[np.bool_]
    signs: dict[str, float]
    is_first_right: bool
    is_absent: bool
    weight: float = 1.0


async def case_of(source: str, name: str, question: Question, call: Call) -> Case | None:
    scores, _ = await (await retrieve.prepare(call, call.filters)).scored(FEWEST_EPISODES)
    if scores is None or not (hits := (await rank(scores, 1, "relevance", 0))[0]):
        return None
    columns = np.argsort(-scores.total)[:CANDIDATES]
    passages = await scores.passages(columns)
    times = [question.evidence.get(each.message.session_id) for each in passages]
    if question.keys:
        answers = [any(key in plain(each.text) for key in question.keys) for each in passages]
    else:
        answers = [
            any(abs(at - each.message.at) < 0.002 for at in its or ())
            for each, its in zip(passages, times, strict=True)
        ]
    absent = np.zeros(len(scores.total))
    return Case(
        source,
        name,
        # Questions about one session share a fold.
        zlib.crc32(min(question.evidence, default=question.text).encode()) % FOLDS,
        np.stack(
            [scores.features.get(feature, absent)[columns] for feature in weights.RANKING], axis=1
        ).astype(float),
        np.unique([each.message.session_id for each in passages], return_inverse=True)[1],
        np.array(answers),
        np.array([its is not None for its in times]),
        hits[0].signs(),
        hits[0].anchor.message.session_id in question.evidence,
        question.is_foreign,
    )


async def gather(options: argparse.Namespace, work: Path) -> list[Case]:
    cases = []
    for haystack in labelled.chosen(options):
        source = haystack.name if haystack.name in SET_WEIGHTS else haystack.name.rpartition("-")[0]
        runtime = Runtime(await build(haystack, work, options.semantic))
        for name, questions in haystack.questions.items():
            its_source = "documents" if "documents" in name else source
            for each in () if "held out" in name else questions:
                if each.evidence or each.is_foreign:
                    request = Request(query=each.text, also=each.also)
                    cases.append(await runtime.read(partial(case_of, its_source, name, each), request))
        await runtime.aclose()
    found = [case for case in cases if case]
    for source, weight in SET_WEIGHTS.items():
        its_own = [case for case in found if case.source == source]
        for case in its_own:
            case.weight = weight / len(its_own)
    return found


def newton(step: Callable[[Array], tuple[Array, Array]], start: Array, free: NDArray[np.bool_]) -> Array:
    """Return the weights that maximise a likelihood, given its gradient and curvature, with a slight ridge."""
    fitted = start.copy()
    for _ in range(20):
        gradient, curvature = step(fitted)
        curvature = curvature[np.ix_(free, free)] + RIDGE * np.eye(free.sum())
        fitted[free] += np.linalg.solve(curvature, (gradient - RIDGE * fitted)[free])
    return fitted


def fit_ranking(cases: Sequence[Case], free: NDArray[np.bool_]) -> Array:
    """A softmax over each question's passages should favour those that answer, and those of a right session."""
    features = np.concatenate([case.features for case in cases])
    sizes = [len(case.features) for case in cases]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(cases)), sizes)
    targets = [
        np.concatenate([case.answers for case in cases]),
        np.concatenate([case.in_right_session for case in cases]),
    ]
    counted = [
        np.array([case.weight for case in cases]) * np.logical_or.reduceat(each, starts) for each in targets
    ]
    total = counted[0] + counted[1]

    def step(fitted: Array) -> tuple[Array, Array]:
        scores = features @ fitted
        chance = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        chance /= np.add.reduceat(chance, starts)[owner]
        wanted = sum(
            chance * target * (weight / (np.add.reduceat(chance * target, starts) + 1e-12))[owner]
            for target, weight in zip(targets, counted, strict=True)
        )
        weighted = features * chance[:, None]
        means = np.add.reduceat(weighted, starts)
        curvature = (weighted * total[owner, None]).T @ features - (means * total[:, None]).T @ means
        return features.T @ (wanted - chance * total[owner]), curvature

    return newton(step, np.array(list(weights.RANKING.values())), free)


def signs_of(cases: Sequence[Case]) -> Array:
    return np.array([[case.signs.get(name, 0.0) for name in weights.STRENGTH] for case in cases])


def fit_strength(cases: Sequence[Case], free: NDArray[np.bool_]) -> Array:
    """A logistic regression of whether the first result is a right session."""
    # The pooled set's labels are incomplete, so its wrong hits may well be right.
    cases = [case for case in cases if case.source != "pooled"]
    signs, weight = signs_of(cases), np.array([case.weight for case in cases])
    is_right = np.array([case.is_first_right for case in cases])

    def step(fitted: Array) -> tuple[Array, Array]:
        chance = 1 / (1 + np.exp(-signs @ fitted))
        return signs.T @ (weight * (is_right - chance)), (
            signs * (weight * chance * (1 - chance))[:, None]
        ).T @ signs

    return newton(step, np.where(free, 0, list(weights.STRENGTH.values())), free)


def cross_validate(cases: list[Case], free: list[NDArray[np.bool_]]) -> None:
    """Print what weights fitted on four fifths of the questions score on the other fifth."""
    ranked, chances = defaultdict(list), []
    for fold in range(FOLDS):
        others, own = ([case for case in cases if (case.fold == fold) == is_own] for is_own in (False, True))
        ranking, strength = fit_ranking(others, free[0]), fit_strength(others, free[1])
        for case, odds in zip(own, signs_of(own) @ strength, strict=True):
            if case.source != "pooled":
                chances.append((1 / (1 + np.exp(-odds)), case.is_first_right))
            if not case.is_absent:
                scores = case.features @ ranking
                first = np.bincount(case.sessions, np.exp(scores - scores.max())).argmax()
                is_shown = case.answers[np.argsort(-scores)[:PASSAGES_IN_A_REPLY]].any()
                ranked[case.name].append((is_shown, case.in_right_session[case.sessions == first][0]))
    print(
        f"{'cross-validated':32}{f'answer in the best {PASSAGES_IN_A_REPLY}':>22}{'right session first':>22}"
    )
    for name, outcomes in ranked.items():
        print(f"{name:32}" + "".join(f"{share:22.3f}" for share in np.mean(outcomes, axis=0)))
    print("\nestimated chance   first results   right")
    estimated, is_right = np.array(chances).T
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        within = (estimated >= low) & (estimated < low + 0.2)
        print(f"{low:.1f} to {low + 0.2:.1f} {within.sum():21}{is_right[within].mean():8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    labelled.add_arguments(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cases = asyncio.run(gather(options, options.work or Path(scratch)))
    tables = weights.RANKING, weights.STRENGTH
    free = [np.array([("meaning" in name) == options.semantic for name in table]) for table in tables]
    cross_validate(cases, free)
    for title, table, fitted in zip(
        ("RANKING", "STRENGTH"),
        tables,
        (fit_ranking(cases, free[0]), fit_strength(cases, free[1])),
        strict=True,
    ):
        print(f"\n{title} = {dict(zip(table, fitted.round(2).tolist(), strict=True))}")


if __name__ == "__main__":
    main()
