"""What ranking knows of English: stems, and the words that say nothing of a topic."""

import threading
from collections.abc import Sequence

import Stemmer

from session_recall.text.tokens import tokenise


def _set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


STOP_WORDS = _set(
    """a about above after again against all also am an and any are aren as at be because been before being
    below between both but by can could couldn d did didn do does doesn doing don down during each else ever
    few for from further had hadn has hasn have haven having he her here hers herself him himself his how i
    if in into is isn it its itself just ll m many me might more most much must my myself no nor not now of
    off on once only or other our ours ourselves out over own re s same shall she should shouldn so some such
    t than that the their theirs them themselves then there these they this those through to too under until
    up us ve very was wasn we were weren what when where whether which while who whom whose why will with
    would wouldn you your yours yourself"""
)
NUMERALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
# Those that also form compounds: re-run, log in, set up.
PARTICLES = _set("down in off on out over re under up")
# These are no words, so that one before a word can only be their compound.
PREFIXES = _set("anti auto co de multi non pre re semi sub un")
# As the index spells them. Single letters are left out, since every language has those.
STOP_TOKENS = frozenset(word.encode() for word in STOP_WORDS if len(word) > 1)

# How people phrase a request to recall. The conversation that they are after need not hold these words.
RECALL_WORDS = _set(
    """ago ask asked back chat chatted conversation conversations decide decided discuss discussed discussing
    discussion earlier exactly happened kind last mention mentioned please previous previously recall recently
    remember remind said say seen something talk talked talking tell thing things think told wonder wondering"""
)

# What people put beside a project's name.
PROJECT_WORDS = _set("codebase project repo repository")

# Everyday words. A small or technical history may hold them rarely, which would make them look telling.
_EVERYDAY = """able actually advice already always another anything anyway around away bad best better big come
    current currently day different even every everything feel find first four get give go good great help idea
    instead keep know later leave let like little long look lot make maybe month need never new next nothing often one
    onto particular past put quite rather really recent recommend right see seem several since sometimes soon
    sort specific still stuff suggest sure take thing though three time total try turn two type use want way
    week well whole without work year yet"""

# How people ask about an error that they paste.
_TROUBLE = """appear cause deal dealt debug encounter error explain fail failure fix handle hit issue mean message occur
    problem reason resolve rid run show solution solve workaround"""

# Verbs and nouns whose forms no suffix rule connects. "Did we buy" has to find "I bought".
_IRREGULAR = """become became|begin began begun|break broke broken|bring brought|build built|buy bought
    |catch caught|choose chose chosen|come came|draw drew drawn|drink drank|drive drove driven|eat ate eaten
    |fall fell fallen|feel felt|fight fought|find found|fly flew flown|forget forgot forgotten
    |freeze froze frozen|get got gotten|give gave given|go went gone|grow grew grown|hang hung|hear heard
    |hide hid hidden|hold held|keep kept|know knew known|lose lost|make made|mean meant|meet met|pay paid
    |rebuild rebuilt|rewrite rewrote rewritten|override overrode overridden|overwrite overwrote overwritten
    |ride rode ridden|run ran|see saw seen|sell sold|send sent|sing sang sung|sleep slept|speak spoke spoken
    |spend spent|steal stole stolen|stick stuck|swim swam|take took taken|teach taught|throw threw thrown
    |understand understood|wake woke|wear wore worn|win won|write wrote written|child children|man men
    |woman women|foot feet|tooth teeth|mouse mice|index indices"""
_BASE_FORMS = {form: forms.split()[0] for forms in _IRREGULAR.split("|") for form in forms.split()[1:]}


class _Stemmers(threading.local):
    """A Snowball stemmer keeps state, so each thread needs its own."""

    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english", 0)


_stemmers = _Stemmers()


def lacks_apostrophe(word: str) -> bool:
    """Return whether it is such as `didnt`, which with its apostrophe is two stop words."""
    return len(word) > len("int") and word.endswith("nt") and word[:-1] in STOP_WORDS


def stems(words: Sequence[str]) -> list[str]:
    return list(_stemmers.english.stemWords([_BASE_FORMS.get(word, word) for word in words]))


def stem(word: str) -> str:
    return stems([word])[0]


EVERYDAY_STEMS = frozenset(stems(_EVERYDAY.split()))
TROUBLE_STEMS = frozenset(stems(_TROUBLE.split()))


def content_words(text: str) -> set[bytes]:
    """Return the text's tokens, less the stop words."""
    return set(tokenise(text).split()) - STOP_TOKENS
