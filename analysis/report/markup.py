"""Tables as Markdown and as booktabs LaTeX. Cells stay text in both."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby
from textwrap import shorten, wrap

import pandas as pd
from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

_NUMERIC = re.compile(r"(?:[-−+–<>≥\[(\d][-−+–<>\[\]()\d.,%*/ e]*)?")
_LINE = {r"\small": 73, r"\footnotesize": 79, r"\scriptsize": 87}
"""About how many characters of each size fit across the 345 pt of LaTeX's article class."""
_ROWS_ON_A_PAGE = 40
_LONGEST_CELL = 1000
_NARROWEST_COLUMN = 12
_BEYOND_PLAIN_LATEX = re.compile("[^ -~¡-žΑ-Ωα-ω–—\u2018’“”…€−≤≥]|[«»\xb8ÐÞðþĄąĐđĘęĦħĮįĸŉŊŋŦŧŲų\u03a2\xad]")
"""What pylatexenc does not know, or writes with a package or a font encoding that a paper may not load."""
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0331",
        "`'^~=u.\"rHvdcb",
        strict=True,
    )
)
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(
            RULE_REGEX,
            [
                (_BEYOND_PLAIN_LATEX, lambda found: _accented(found[0]) or f"(U+{ord(found[0]):04X})"),
                (re.compile(r"[\[\]*`]"), r"{\g<0>}"),  # after a line break the first three would be its arguments
                (re.compile(r"\|"), "$|$"),
                (re.compile('"'), r"\\texttt{\\char34}"),
            ],
        ),
        "defaults",
    ]
)


@dataclass(frozen=True)
class TableLayout:
    headings: list[str]
    numeric: list[bool]
    """Which columns hold only numbers, and so align right."""
    groups: list[tuple[str, list[list[str]]]]
    """Each task's rows. The one group of a table without a `Task` column has no name."""


def layout_of(table: pd.DataFrame) -> TableLayout:
    first = 1 if table.columns[0] == "Task" else 0
    rows = [[str(cell) for cell in row] for row in table.itertuples(index=False)]
    groups = [(task, [row[first:] for row in own]) for task, own in groupby(rows, lambda row: row[0] if first else "")]
    return TableLayout(list(table.columns[first:]), _numeric(table)[first:], groups)


def _numeric(table: pd.DataFrame) -> list[bool]:
    return [all(_NUMERIC.fullmatch(str(cell)) for cell in cells) for _, cells in table.items()]


def markdown(table: pd.DataFrame, caption: str, footnote: str) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = "|" + "".join("--:|" if numeric else ":--|" for numeric in _numeric(table))
    body = "\n".join([line(list(table.columns)), rule, *map(line, table.to_numpy(str).tolist())])
    return "\n\n".join(filter(None, [markdown_text(caption), body, markdown_text(footnote)])) + "\n"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def latex(table: pd.DataFrame, caption: str, footnote: str, name: str) -> str:
    """Return a `table` float that needs only booktabs. A long table continues in further floats."""
    layout = layout_of(table)
    size, widths = _fit(layout)

    def line(cells: list[str], valign: str) -> str:
        texts = [_cell(*parts, valign, size) for parts in zip(cells, widths, layout.numeric, strict=True)]
        return " & ".join(texts) + r" \\"

    pages: list[list[str]] = [[]]
    used = 0
    for task, rows in layout.groups:
        for at, row in enumerate(rows):
            height = max(len(wrap(cell, width)) for cell, width in zip(row, widths, strict=True))
            if pages[-1] and used + height > _ROWS_ON_A_PAGE:
                pages.append([])
                used = 0
            if task and (at == 0 or not pages[-1]):
                pages[-1].append(rf"\addlinespace\multicolumn{{{len(row)}}}{{l}}{{\textit{{{latex_text(task)}}}}} \\")
                used += 1
            pages[-1].append(line(row, "t"))
            used += height
    floats = [
        [
            r"\begin{table}[htbp]",
            rf"\centering{size}\setlength{{\tabcolsep}}{{3pt}}",
            r"Continued.\par" if at else rf"\caption{{{latex_text(caption)}}}\label{{tab:{name.replace('_', '-')}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in layout.numeric)}}}",
            *(r"\toprule", line(layout.headings, "b"), r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            *([rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {latex_text(footnote)}}}"] if footnote else []),
            r"\end{table}\clearpage" if len(pages) > 1 else r"\end{table}",
        ]
        for at, body in enumerate(pages)
    ]
    return "\n".join([r"% Needs \usepackage{booktabs}", *(text for lines in floats for text in lines), ""])


def _fit(layout: TableLayout) -> tuple[str, list[int]]:
    """Return the largest type that fits the line, and each column's width in characters. If none fits, text wraps."""
    columns = zip(*(row for _, rows in layout.groups for row in rows), strict=True)
    widths = [
        max(len(text) for text in [*cells, *heading.split(), "x" * min(len(heading), 8), "x"])
        for heading, cells in zip(layout.headings, columns, strict=True)
    ]
    for size, line in _LINE.items():
        if sum(widths) + 2 * len(widths) <= line:
            return size, widths
    texts = [at for at, numeric in enumerate(layout.numeric) if not numeric] or range(len(widths))
    for at in texts:
        widths[at] = min(widths[at], line)
    for among in (texts, range(len(widths))):  # an estimate and its interval part only as a last resort
        while sum(widths) + 2 * len(widths) > line:
            widest = max(among, key=lambda column: widths[column])
            if widths[widest] <= _NARROWEST_COLUMN:
                break
            widths[widest] -= 1
    return size, widths


def _cell(text: str, width: int, numeric: bool, valign: str, size: str) -> str:
    """Return a cell's LaTeX. Text wider than its column becomes a paragraph, in which a long word may break too."""
    if len(text) <= width:
        return latex_text(text)
    words = (wrap(word, 8) if len(word) > width else [word] for word in shorten(text, _LONGEST_CELL).split())
    body = " ".join(r"\hspace{0pt}".join(map(latex_text, pieces)) for pieces in words)
    side = "left" if numeric else "right"
    return rf"\parbox[{valign}]{{{width / _LINE[size]:.3f}\linewidth}}{{\ragged{side}\strut {body}\strut}}"


def latex_text(text: str) -> str:
    """Return ASCII that pdflatex prints as this text. A character that its fonts lack shows as a code like U+4E2D."""
    return str(_ENCODER.unicode_to_latex(" ".join(text.split())))


def _accented(character: str) -> str | None:
    """Return the LaTeX of a Latin letter with one accent, or one above and one below. It cannot stack two above."""
    letter, *marks = list(unicodedata.normalize("NFD", character))
    places = {unicodedata.combining(mark) for mark in marks}
    if not (letter.isascii() and marks and len(places) == len(marks) and set(marks) <= set(_ACCENTS)):
        return None
    for mark in reversed(marks):
        letter = rf"\{_ACCENTS[mark]}{{{letter}}}"
    return letter
