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

from session_recall.text.matching.highlighter import Highlighter
from session_recall.web.lossless import keep_ragged_tables, keep_stars_in_code

# Longer lines are pasted data, on which the parser and some lexers take seconds.
_LONGEST_PROSE_LINE, _LONGEST_COLOURED_LINE = 10_000, 1_000
_LONGEST_COLOURED_CODE = 20_000
_SCREENFUL_CHARS = 400
_web_address = re.compile(r"https?://|mailto:", re.IGNORECASE)
_tag = re.compile(r"(<[^>]*>)")
_columns = re.compile(r"^[ \t]|\t|\|.*\|", re.MULTILINE)
_line_break = re.compile(r"\n([ \t]*)")
_citation = re.compile(r"\[#(\d{1,18})\]")


def is_web_address(text: str) -> bool:
    return bool(_web_address.match(text))


def markdown(text: str) -> Markup:
    return verbatim(text) if _longest_line(text) > _LONGEST_PROSE_LINE else Markup(_parser().render(text))


def verbatim(text: str) -> Markup:
    return Markup('<pre class="raw" tabindex="0">{}</pre>').format(text)


def typed(text: str) -> Markup:
    """Return what a person typed, which is not Markdown. Indented or tabular text keeps its columns."""
    return Markup('<p class="typed{}">{}</p>').format(" columns" if _columns.search(text) else "", text)


def code(text: str, language: str) -> Markup:
    is_modest = len(text) <= _LONGEST_COLOURED_CODE and _longest_line(text) <= _LONGEST_COLOURED_LINE
    lexer = _lexer(language) if language and is_modest else None
    body = pygments.highlight(text, lexer, _formatter()) if lexer else html.escape(text)
    return Markup(f'<pre tabindex="0"><code>{body}</code></pre>\n')


def visible(content: Markup) -> str:
    """Return the text that our own HTML shows."""
    return html.unescape(_tag.sub("", content))


def _longest_line(text: str) -> int:
    return max(map(len, text.split("\n")))


def highlighted(content: str, highlighter: Highlighter | None, occurrence: int | None = None) -> Markup:
    """Return plain text or our own HTML with the terms marked, also where tags run through one.

    One mark is the `best`: that of `occurrence`, counted from 1, or else where the terms are densest.
    """
    if highlighter is None:
        return escape(content)
    pieces = _tag.split(escape(content))
    texts = [html.unescape(piece) for piece in pieces[::2]]
    whole = "".join(texts)
    if not (marks := highlighter.marks(whole)):
        return escape(content)
    best = (
        marks[min(occurrence, len(marks)) - 1][0]
        if occurrence
        else highlighter.best_start(whole, _SCREENFUL_CHARS, marks)
    )
    best = next((start for start, _, _ in marks if start >= best), best)
    waiting, at = marks[::-1], 0
    for number, text in enumerate(texts):
        end, written = at + len(text), []
        while waiting and waiting[-1][0] < end and at < end:
            start, stop = max(at, waiting[-1][0]), min(end, waiting[-1][1])
            opening = '<mark class="best">' if waiting[-1][0] == best else "<mark>"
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
    return str(code(tokens[index].content, "".join(tokens[index].info.split()[:1])))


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
    """All are of one level, since a reply skips levels freely and a page may not."""
    return f'<h2 class="{tokens[index].tag}">' if tokens[index].nesting > 0 else "</h2>\n"


def _text(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """A line keeps its indentation, since code is often pasted without a fence."""
    return _line_break.sub(
        lambda found: f'<br>\n<span class="indent">{found[1]}</span>' if found[1] else "<br>\n",
        html.escape(tokens[index].content),
    )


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
    # The others would take backslashes, `&amp;` and indentation out of code that has no fence.
    parser = _Parser("js-default", {"html": False, "maxNesting": 20}).disable(
        ["reference", "lheading", "escape", "entity", "newline"]
    )
    parser.core.ruler.after("block", "ragged_tables", keep_ragged_tables)
    parser.core.ruler.after("inline", "stars_in_code", keep_stars_in_code)
    rules = {
        _code: ("fence", "code_block"),
        _link: ("link_open",),
        _image: ("image",),
        _heading: ("heading_open", "heading_close"),
        _text: ("text",),
        _cell: ("th_open", "td_open"),
    }
    for rule, names in rules.items():
        for name in names:
            parser.add_render_rule(name, rule)
    # The rules are compiled on first use, which is not safe from two threads at once.
    parser.render("> - *a*\n\nb\nc")
    return parser
