"""Tables as Markdown and as booktabs LaTeX. Cells stay text in both."""

import re
import unicodedata

import pandas as pd

_NUMERIC = re.compile(r"(?:[-−+–<>≥\[(\d][-−+–<>\[\]()\d.,%*/ e]*)?")
_WRAP_FROM = 45
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"{{{char}}}" for char in "[]*`"},  # after a line break the first three would be read as its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\ldots{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "²": "$^2$",
    "β": r"$\beta$",
    "ρ": r"$\rho$",
    "£": r"\pounds{}",
    "€": r"\texteuro{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    """Which columns hold only numbers, and so align right."""
    return [all(_NUMERIC.fullmatch(str(cell)) for cell in cells) for _, cells in table.items()]


def without_repeats(table: pd.DataFrame) -> list[list[str]]:
    """The rows, with a task named only where it changes."""
    rows = [[str(cell) for cell in row] for row in table.itertuples(index=False)]
    if table.columns[0] != "Task":
        return rows
    return [["" if at and row[0] == rows[at - 1][0] else row[0], *row[1:]] for at, row in enumerate(rows)]


def markdown(table: pd.DataFrame, caption: str, footnote: str) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(_markdown_text, cells))} |"

    rule = "|" + "".join("--:|" if numeric else ":--|" for numeric in numeric_columns(table))
    body = "\n".join([line(list(table.columns)), rule, *map(line, without_repeats(table))])
    return "\n\n".join(filter(None, [_markdown_text(caption), body, _markdown_text(footnote)])) + "\n"


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def latex(table: pd.DataFrame, caption: str, footnote: str, name: str) -> str:
    """A `table` float that needs only booktabs."""

    def line(cells: list[str]) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    widths = [max(len(str(cell)) for cell in [heading, *cells]) for heading, cells in table.items()]
    wrapped = rf"p{{{0.55 / max(1, sum(width > _WRAP_FROM for width in widths)):.2f}\linewidth}}"
    columns = [
        wrapped if width > _WRAP_FROM else "r" if numeric else "l"
        for width, numeric in zip(widths, numeric_columns(table), strict=True)
    ]
    total = sum(min(width, _WRAP_FROM) + 2 for width in widths)
    size = (
        r"\small"
        if total < 80
        else rf"\{'footnotesize' if total < 100 else 'scriptsize'}\setlength{{\tabcolsep}}{{3pt}}"
    )
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}[htbp]",
        rf"\centering{size}",
        rf"\caption{{{latex_text(caption)}}}\label{{tab:{name.replace('_', '-')}}}",
        rf"\begin{{tabular}}{{{''.join(columns)}}}",
        r"\toprule",
        line(list(table.columns)),
        r"\midrule",
        *map(line, without_repeats(table)),
        r"\bottomrule",
        r"\end{tabular}",
        *([rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {latex_text(footnote)}}}"] if footnote else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    """ASCII that pdflatex prints as this text. A character that its fonts lack shows as its code, such as U+4E2D."""
    return "".join(map(_latex_character, " ".join(unicodedata.normalize("NFC", text).split())))


def _latex_character(char: str) -> str:
    if char in _LATEX:
        return _LATEX[char]
    if char.isascii() and char.isprintable():
        return char
    base, *marks = unicodedata.normalize("NFD", char)
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"(U+{ord(char):04X})"
