"""Writing one conversation's recap: in one call if it fits, or else in parts that are then combined."""

import asyncio
import math
from collections.abc import Iterator

from session_recall.config import SummarySettings
from session_recall.summary import prompting
from session_recall.summary.calls import Answer, Calls, Question, Requester
from session_recall.summary.checks import Checked, check, cites
from session_recall.summary.failures import CallError, TooLongError
from session_recall.summary.jobs import Cache, Job, Recap
from session_recall.summary.transcript import Material, pieces, plan, size

_MOST_SHRINKS = 5  # Enough halvings to bring the default input within a window of 2,048 tokens.
_SMALLEST_RECORD = 600
_SMALLEST_INPUT = 1_000
_NOTE_FRAME = 16  # The bytes of a note's label.


class Recapper:
    def __init__(self, settings: SummarySettings, cache: Cache) -> None:
        self._settings = settings
        self._calls = Calls(settings, cache)
        # Both fall, for every later call, when the model's window proves smaller.
        self._input_tokens = settings.max_input_tokens
        self._output_tokens = settings.max_output_tokens

    async def write(self, job: Job, requester: Requester, rank: int) -> Recap:
        for _ in range(_MOST_SHRINKS):
            budget = self._input_tokens, self._output_tokens
            try:
                return await self._write(job, requester, rank)
            except TooLongError:
                if (self._input_tokens, self._output_tokens) == budget:
                    raise
        return await self._write(job, requester, rank)

    async def aclose(self) -> None:
        await self._calls.aclose()

    async def _write(self, job: Job, requester: Requester, rank: int) -> Recap:
        async def ask(prompt: prompting.Prompt) -> Answer:
            question = Question(prompt, self._output_tokens, job.owner, rank)
            try:
                return await self._calls.answer(question, requester)
            except TooLongError as error:
                self._shrink(question, error.window)
                raise

        room = max(prompting.room_for_record(job, self._input_tokens), _SMALLEST_RECORD)
        material = await asyncio.to_thread(plan, job, room, max(self._settings.max_calls - 1, 1))
        if not material.parts:
            raise CallError("the conversation holds no text")
        if len(material.parts) == 1:
            answers = [await ask(prompting.for_whole(job, material.parts[0]))]
        else:
            asked = [ask(prompting.for_part(job, part)) for part in material.parts]
            # When one part fails the others still finish, and are in the cache for the next try.
            answers = _all_answered(await asyncio.gather(*asked, return_exceptions=True))
            notes = _fitted(answers, room)
            answers = [*notes, await ask(prompting.for_combining(job, [note.text for note in notes]))]
        checked = await asyncio.to_thread(check, answers[-1].text, job, material.ids)
        return Recap(
            checked.text,
            "llm",
            checked.citations,
            cached=all(answer.cached for answer in answers),
            coverage=_share(material),
            reason="; ".join(self._shortfalls(material, answers, checked)) or None,
            unverified=checked.unverified,
            off_topic=checked.off_topic,
        )

    def _shrink(self, question: Question, window: int | None) -> None:
        """Fit a stated window, leaving a quarter for the answer; failing that, halve the prompt."""
        sent = question.prompt.tokens
        tokens = sent // 2
        if window:
            answer = max(window // 4, 1)
            # A prompt that seemed to fit has more tokens than estimated.
            seemed_to_fit = sent <= window - answer and question.output_tokens <= answer
            tokens = sent * 3 // 4 if seemed_to_fit else window - answer
            self._output_tokens = min(self._output_tokens, answer)
        self._input_tokens = min(self._input_tokens, max(tokens, _SMALLEST_INPUT))

    def _shortfalls(self, material: Material, answers: list[Answer], checked: Checked) -> Iterator[str]:
        if material.coverage < 1:
            narrow = self._input_tokens < self._settings.max_input_tokens
            fix = "enlarge the model's context window and restart" if narrow else "raise max_input_tokens"
            yield (
                f"the model read {_share(material):.0%}: the matches, the opening and the ending; "
                f"to read more, raise max_calls, or {fix}"
            )
        if any(answer.cut for answer in answers):
            narrow = self._output_tokens < self._settings.max_output_tokens
            fix = "enlarge its context window" if narrow else "raise max_output_tokens or max_input_tokens"
            yield f"the model's text was cut short; {fix}"
        if silent := sum(not cites(note.text, material.ids) for note in answers[:-1]):
            yield f"the model cited nothing of {silent} of {len(answers) - 1} parts, and may have declined them"
        if checked.invented:
            yield f"dropped {checked.invented} citation(s) of messages that the model was not given"
        if not (checked.citations or checked.off_topic):
            yield "the model cited no message; check its claims in guided mode"


def _share(material: Material) -> float:
    """In hundredths, and never rounded up to the whole or down to nothing."""
    return max(math.floor(material.coverage * 100), 1) / 100


def _all_answered(results: list[Answer | BaseException]) -> list[Answer]:
    failures = [result for result in results if isinstance(result, BaseException)]
    if failures:
        raise next((failure for failure in failures if isinstance(failure, TooLongError)), failures[0])
    return [result for result in results if isinstance(result, Answer)]


def _fitted(notes: list[Answer], room: int) -> list[Answer]:
    """The notes, with the middle taken out of the longest if they overflow one prompt."""
    fitted = list(notes)
    for done, place in enumerate(sorted(range(len(notes)), key=lambda place: size(notes[place].text))):
        share = max(room // (len(notes) - done) - _NOTE_FRAME, 2 * _NOTE_FRAME)
        note = notes[place]
        if size(note.text) > share:
            head, tail = pieces(note.text, share // 2)[0], pieces(note.text[::-1], share // 2)[0][::-1]
            fitted[place] = Answer(f"{head} … {tail}", note.cached, cut=True)
        room -= size(fitted[place].text) + _NOTE_FRAME
    return fitted
