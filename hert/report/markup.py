"""Tables as Markdown and LaTeX, with every name kept as text."""

import re
from collections.abc import Iterable

from hert.report.layout import Table

LATEX_PREAMBLE = "% Needs \\usepackage[T1]{fontenc} and \\usepackage{adjustbox,booktabs}.\n"
LATEX_ROWS_A_PAGE = 40

# An underscore inside a word means nothing in Markdown, so method names stay readable in the source.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>&|$~#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Braces keep these from being read as an argument of \\.
    | {character: f"{{{character}}}" for character in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    rule = ("---" if at < table.text_columns else "--:" for at in range(len(table.header)))
    rows = ([f"**{_markdown(c.text)}**" if c.best else _markdown(c.text) for c in row] for row in table.rows)
    head = f"## {_markdown(table.title)}\n\n{_markdown(table.note)}\n\n"
    return head + "".join(map(line, [map(_markdown, table.header), rule, *rows]))


def latex(table: Table) -> str:
    """One float for each page's worth of rows."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns = ("l" * table.text_columns).ljust(len(table.header), "r")
    lines = []
    for start in range(0, len(table.rows), LATEX_ROWS_A_PAGE):
        lines += [
            r"\begin{table}[!htbp]\centering\footnotesize",
            rf"\caption{{{_latex(table.title)}{' (continued)' if start else ''}. {_latex(table.note)}}}",
            rf"\begin{{adjustbox}}{{max width=\linewidth}}\begin{{tabular}}{{{columns}}}\toprule",
            line(map(_latex, table.header)) + r" \midrule",
            *(
                line(rf"\textbf{{{_latex(c.text)}}}" if c.best else _latex(c.text) for c in row)
                for row in table.rows[start : start + LATEX_ROWS_A_PAGE]
            ),
            r"\bottomrule\end{tabular}\end{adjustbox}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", " ".join(text.split()).translate(_LATEX_SPECIAL))  # not a dash
