"""Transcript text as HTML. Every tag in the result is made here: none comes from the text."""

import html
import re
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from session_recall.text.highlighter import Highlighter

# Longer lines are pasted data, on which the parser and some lexers take seconds.
_LONGEST_PROSE_LINE, _LONGEST_COLOURED_LINE = 10_000, 1_000
_LONGEST_COLOURED_CODE = 20_000
_SCREENFUL_CHARS = 400
_web_address = re.compile(r"https?://|mailto:", re.IGNORECASE)
_tag = re.compile(r"(<[^>]*>)")
_citation = re.compile(r"\[#(\d{1,18})\]")


def is_web_address(text: str) -> bool:
    return bool(_web_address.match(text))


def markdown(text: str) -> Markup:
    return verbatim(text) if _longest_line(text) > _LONGEST_PROSE_LINE else Markup(_parser().render(text))


def verbatim(text: str) -> Markup:
    return Markup('<pre class="raw" tabindex="0">{}</pre>').format(text)


def _longest_line(text: str) -> int:
    return max(map(len, text.split("\n")))


def highlighted(content: str, highlighter: Highlighter | None) -> Markup:
    """Plain text or our own HTML, with the terms marked, also where tags run through one."""
    if highlighter is None:
        return escape(content)
    pieces = _tag.split(escape(content))
    texts = [html.unescape(piece) for piece in pieces[::2]]
    whole = "".join(texts)
    if not (marks := highlighter.marks(whole)):
        return escape(content)
    best = highlighter.best_start(whole, _SCREENFUL_CHARS, marks)
    best = next((start for start, _, _ in marks if start >= best), best)
    waiting, at = marks[::-1], 0
    for number, text in enumerate(texts):
        end, written = at + len(text), []
        while waiting and waiting[-1][0] < end and at < end:
            start, stop = max(at, waiting[-1][0]), min(end, waiting[-1][1])
            opening = '<mark class="best">' if start == best else "<mark>"
            written += [html.escape(whole[at:start]), opening, html.escape(whole[start:stop]), "</mark>"]
            if (at := stop) == waiting[-1][1]:
                waiting.pop()
        pieces[2 * number], at = "".join([*written, html.escape(whole[at:end])]), end
    return Markup("".join(pieces))


def with_citations(content: str, cited: Collection[int], url: Callable[[int], str]) -> Markup:
    def link(found: re.Match[str]) -> str:
        if int(found[1]) not in cited:
            return found[0]
        return Markup('<a class="citation" href="{}">#{}</a>').format(url(int(found[1])), found[1])

    pieces = _tag.split(escape(content))
    pieces[::2] = [_citation.sub(link, piece) for piece in pieces[::2]]
    return Markup("".join(pieces))


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _code(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    code, language = tokens[index].content, "".join(tokens[index].info.split()[:1])
    is_modest = len(code) <= _LONGEST_COLOURED_CODE and _longest_line(code) <= _LONGEST_COLOURED_LINE
    lexer = _lexer(language) if language and is_modest else None
    body = pygments.highlight(code, lexer, _formatter()) if lexer else html.escape(code)
    return f'<pre tabindex="0"><code>{body}</code></pre>\n'


@cache
def _formatter() -> "HtmlFormatter[str]":
    return HtmlFormatter(nowrap=True, classprefix="t-")


def _anchor(address: object) -> str:
    """Any other address, such as a file's path, is only a tooltip."""
    if is_web_address(str(address)):
        return Markup('<a href="{}" target="_blank" rel="noopener noreferrer nofollow">').format(address)
    return Markup('<a title="{}">').format(address)


def _link(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return str(_anchor(tokens[index].attrs["href"]))


def _image(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    address = str(tokens[index].attrs["src"])[:2_000]
    return f"{_anchor(address)}[image: {html.escape(tokens[index].content or 'not loaded')}]</a>"


def _heading(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Below the page's own headings, for those who move by them."""
    level = min(6, int(tokens[index].tag[1]) + 2)
    return f"<h{level}>" if tokens[index].nesting > 0 else f"</h{level}>\n"


def _strong(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """In a transcript, `__init__` is a name far more often than it is emphasis."""
    return "__" if tokens[index].markup == "__" else "<strong>" if tokens[index].nesting > 0 else "</strong>"


def _cell(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """The content-security policy forbids the style attribute that would align it."""
    side = str(tokens[index].attrs.get("style", "left")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{side}">'


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """`_anchor` decides what becomes a link."""
        return True


@cache
def _parser() -> MarkdownIt:
    # References would hide their lines, and a pasted log's `----` would make headings.
    parser = _Parser("js-default", {"html": False, "breaks": True, "maxNesting": 20}).disable(
        ["reference", "lheading"]
    )
    rules = {
        _code: ("fence", "code_block"),
        _link: ("link_open",),
        _image: ("image",),
        _heading: ("heading_open", "heading_close"),
        _strong: ("strong_open", "strong_close"),
        _cell: ("th_open", "td_open"),
    }
    for rule, names in rules.items():
        for name in names:
            parser.add_render_rule(name, rule)
    # The rules are compiled on first use, which is not safe from two threads at once.
    parser.render("> - *a*\n\nb\nc")
    return parser
