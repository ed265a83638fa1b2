"""Turns an item's Markdown into a tree of elements, which the page builds without ever parsing HTML.

Raw HTML, links and images stay as the text that was written, so nothing runs and nothing is fetched.
"""

from collections.abc import Iterable
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from crowdtrial.study.store.models import Json

_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference"])
)
_HEADINGS = {f"h{level}": f"h{min(level + 3, 6)}" for level in range(1, 7)}
"""A text's own headings rank below those of the page."""


@lru_cache(2048)
def markdown_nodes(text: str) -> list[Json]:
    """Return the nodes of a text. A node has a `text`, or a `tag` with `children`. Callers must not change them."""
    return _nodes(_PARSER.parse(text))


def _nodes(tokens: Iterable[Token]) -> list[Json]:
    open_elements: list[list[Json]] = [[]]
    for token in tokens:
        if token.hidden:  # The paragraphs of a tight list are.
            continue
        if token.nesting < 0:
            open_elements.pop()
        elif token.nesting > 0:
            element: Json = {"tag": _HEADINGS.get(token.tag, token.tag), "children": []}
            if token.attrGet("start") is not None:
                element["start"] = token.attrGet("start")
            open_elements[-1].append(element)
            open_elements.append(element["children"])
        else:
            open_elements[-1] += _leaves(token)
    return open_elements[0]


def _leaves(token: Token) -> list[Json]:
    """Return the nodes of a token that neither opens nor closes an element."""
    code = {"tag": "code", "children": [{"text": token.content.removesuffix("\n")}]}
    match token.type:
        case "inline":
            return _nodes(token.children or ())
        case "code_inline":
            return [code]
        case "fence" | "code_block":
            return [{"tag": "pre", "children": [code]}]
        case "softbreak" | "hardbreak" | "hr":
            return [{"tag": token.tag, "children": []}]
    return [{"text": token.content}] if token.content else []
