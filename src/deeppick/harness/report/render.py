"""Blocks as Markdown, HTML, LaTeX or terminal output. Users' text stays text in each."""

import base64
import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import jinja2
import rich.box
import rich.table
from rich.console import Console

from deeppick.harness.report.blocks import Block, Code, Heading, Paragraph, Picture, Table

_MARKDOWN_SIGNS = re.compile(r"[\\`*<>|&#$~]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])")
_LATEX_SIGNS = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "[": "{[}"},
        **{"▲": r"$\uparrow$", "▼": r"$\downarrow$", "×": r"$\times$"},
    }
)
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def markdown(blocks: Iterable[Block]) -> str:
    def text(words: str) -> str:
        return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(words.split()))

    parts = []
    for block in blocks:
        match block:
            case Heading():
                parts.append(f"{'#' * block.level} {text(block.text)}")
            case Paragraph():
                parts.append(text(block.text))
            case Code():
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
                parts.append(f"{fence}\n{block.text}\n{fence}")
            case Picture():
                parts.append(f"![{text(block.caption)}]({block.path})")
            case Table():
                rule = [
                    "---" if i < block.text_columns else "---:" for i in range(len(block.header))
                ]
                lines = [map(text, block.header), rule, *(map(text, row) for row in block.rows)]
                parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
                parts.append("\n".join(f"- {text(note)}" for note in block.notes))
    return "\n\n".join(parts) + "\n"


def latex(blocks: Iterable[Block]) -> str:
    """The tables, for a document that loads booktabs."""
    parts, title = [], ""
    for block in blocks:
        if isinstance(block, Heading):
            title = block.text
        elif isinstance(block, Table):
            rows = [
                " & ".join(c.translate(_LATEX_SIGNS) for c in r) + r" \\"
                for r in (block.header, *block.rows)
            ]
            columns = "l" * block.text_columns + "r" * (len(block.header) - block.text_columns)
            caption = " ".join([f"{title}.", *block.notes]).translate(_LATEX_SIGNS)
            parts += [
                r"\begin{table}",
                rf"\caption{{{caption}}}",
                rf"\begin{{tabular}}{{{columns}}}",
            ]
            parts += [r"\toprule", rows[0], r"\midrule", *rows[1:], r"\bottomrule"]
            parts += [r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(parts)


def html(blocks: Iterable[Block], title: str, folder: Path) -> str:
    def embedded(path: str) -> str:
        return "data:image/png;base64," + base64.b64encode((folder / path).read_bytes()).decode()

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string((files(__package__) / "report.html.j2").read_text("utf-8"))
    kinds = [(type(block).__name__, block) for block in blocks]
    return template.render(title=title, blocks=kinds, embedded=embedded)


def terminal(blocks: Iterable[Block]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200

    def text(words: str) -> str:
        return (
            _CONTROLS.sub(" ", words).encode(console.encoding, "replace").decode(console.encoding)
        )

    for block in blocks:
        match block:
            case Heading():
                console.print(f"\n{text(block.text)}", style="bold")
            case Paragraph():
                console.print(text(block.text), soft_wrap=True)
            case Code():
                console.print(f"  {text(block.text)}", style="cyan", soft_wrap=True)
            case Table():
                table = rich.table.Table(box=rich.box.SIMPLE_HEAD)
                for heading in block.header:
                    table.add_column(text(heading), overflow="fold")
                for row in block.rows:
                    table.add_row(*map(text, row))
                console.print(table)
                for note in block.notes:
                    console.print(text(note), style="dim", soft_wrap=True)
