"""Write a run's report files, and print its main tables."""

import warnings
from pathlib import Path

from deeppick.harness.claims import verdicts
from deeppick.harness.report import content, render
from deeppick.harness.report.blocks import Paragraph, Picture
from deeppick.harness.report.figures import all_figures
from deeppick.harness.results import Run, write_csv


def write_report(run: Run, folder: Path | None = None) -> None:
    folder = folder or run.folder
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    pictures = []
    for name, caption, figure in all_figures(run):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(folder / "figures" / f"{name}.png", dpi=110)
        pictures.append(Picture(f"figures/{name}.png", caption))

    overview, claims = list(content.overview(run)), list(content.claims(run))
    advice = list(content.recommendation(run))
    blocks = [
        *overview,
        *pictures,
        *claims,
        *content.details(run),
        *content.provenance(run),
        *advice,
    ]
    texts = {
        "report.md": render.markdown(blocks),
        "report.html": render.html(blocks, run.manifest["experiment"], folder),
        "report.tex": render.latex(blocks),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8", errors="replace")
    if claims:
        write_csv(verdicts(run), folder / "claims.csv")
    render.terminal([*overview, *claims, *advice, Paragraph(f"Report: {folder / 'report.html'}")])
