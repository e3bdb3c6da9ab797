"""What a command line runs."""

from session_recall.text.patterns import regex
from session_recall.work import git

# These show or move about, so their output may quote any error, and their failing leaves nothing broken.
_LOOKING = regex(
    r"(?:cat|cd|diff|echo|export|find|e?grep|head|jq|less|ls|nl|printf|pwd|rg|sed|sleep|tail|tree|true|wc|which"
    r"|git (?:-C \S+ )?(?:blame|branch|diff|grep|log|show|status)|gh \w+ (?:view|list|diff))(?![\w-])"
)
_joint = regex(r"&&|\|\||[;\n]")
_noise = regex(r"\|.*|\d?>>?\s*&?\S+|^\s*(?:\w+=\S*\s+)+|\s-(?:v+|q|-verbose|-quiet)(?!\S)")
_wrappers = regex(
    r"(?:(?:sudo|time|timeout \S+|env|npx|bunx|rtk|(?:uv|poetry|pipenv|pdm) run|python3? -m|\w+ exec) )*"
)
_drops_lines = regex(r"\|\s*(?:e?grep|rg|head|sed|awk|wc)\b")
_trimming = regex(r"2>\S+|\|\s*(?:e?grep|head|tail)\b[^|&;\n]*")
_LINE_CHARS = 1_000
_PROGRAM_WORDS = 2


def steps(line: str) -> list[str]:
    """Return what a command line runs that is more than looking, without its pipes and redirections."""
    pieces = _joint.split(line[:_LINE_CHARS].partition("<<")[0].replace("\\\n", " "))
    bare = (" ".join(_noise.sub("", piece).split()) for piece in pieces)
    return [step for step in bare if step and not step.startswith("#") and not _LOOKING.match(step)]


def program(step: str) -> list[str]:
    """Return the words that say what a step runs, such as `go test`, without any wrapper."""
    return git.without_options(_wrappers.sub("", step, count=1)).split()[:_PROGRAM_WORDS]


def aims(line: str) -> list[list[str]]:
    """Return the programs that a line is for. Beside another, a step of git only saves work or sets it aside."""
    run = list(map(program, steps(line)))
    return [each for each in run if each[0] != "git"] or run[-1:]


def without_trimming(line: str) -> str:
    """Return the line without what only chooses how much of its output is seen."""
    return _trimming.sub("", line)


def is_sifted(line: str) -> bool:
    """Return whether a pipe may drop the last lines that it prints, which `tail` would keep."""
    return bool(_drops_lines.search(line[:_LINE_CHARS]) and steps(line))
