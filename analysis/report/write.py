"""Writing a report folder: `report.html`, `results.json`, `figures/` and `tables/`."""

import base64
import json
import re
import warnings
from collections.abc import Callable
from pathlib import Path

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.report import markup
from crowdtrial.analysis.report.folder import PAGE, RESULTS
from crowdtrial.analysis.report.model import Figure, Note, Report, Table
from crowdtrial.analysis.report.style import RC
from crowdtrial.analysis.report.wording import json_rows
from crowdtrial.config.outputs import Output
from crowdtrial.tabular.files import write_csv

DPI = 160
SIMULATED = "Simulated participants, not people."


def write_report(report: Report, output: Output, progress: Callable[[int, int], None]) -> Path:
    """Returns the path of `report.html`. The files of an earlier report are replaced, and no others."""
    with output.replacing() as out:
        for folder in ("figures", "tables"):
            (out / folder).mkdir()
        files = [path for table in report.tables for path in _write_table(table, out / "tables", report.simulated)]
        for done, figure in enumerate(report.figures, 1):
            files += _write_figure(figure, out / "figures", report.simulated)
            progress(done, len(report.figures))
        results = _results(report, [path.relative_to(out).as_posix() for path in files])
        (out / RESULTS).write_text(json.dumps(results, indent=1, allow_nan=False) + "\n", encoding="utf-8")
        (out / PAGE).write_text(_page(report, out), encoding="utf-8")
    return output.folder / PAGE


def _write_table(table: Table, folder: Path, simulated: bool) -> list[Path]:
    path = folder / f"{table.name}.csv"
    write_csv(table.data.assign(simulated=True) if simulated and "simulated" not in table.data else table.data, path)
    if table.shown is None or table.data.empty:
        return [path]
    caption = f"{table.caption} {SIMULATED}" if simulated else table.caption
    texts = {
        path.with_suffix(".md"): markup.markdown(table.shown, caption, table.footnote),
        path.with_suffix(".tex"): markup.latex(table.shown, caption, table.footnote, table.name),
    }
    for target, text in texts.items():
        target.write_text(text, encoding="utf-8")
    return [path, *texts]


def _write_figure(figure: Figure, folder: Path, simulated: bool) -> list[Path]:
    png, pdf = folder / f"{figure.name}.png", folder / f"{figure.name}.pdf"
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box, and the tables have the name
        canvas = Canvas(figure.size, DPI, layout="constrained")
        figure.draw(canvas)
        if simulated:
            canvas.supxlabel(SIMULATED, x=0.995, ha="right", fontsize=7, color="#8a4b00")
        canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
        canvas.set_layout_engine(None)  # or each save would draw everything twice
        canvas.savefig(png, metadata={"Software": None}, pil_kwargs={"compress_level": 2})
        canvas.savefig(pdf, metadata={"CreationDate": None})
    return [png, pdf]


def _results(report: Report, files: list[str]) -> dict[str, object]:
    return {
        "format": 1,
        "files": files,
        "findings": list(report.findings),
        "warnings": list(report.warnings),
        "notes": [block.text for section in report.sections for block in section.blocks if isinstance(block, Note)],
        "simulated": report.simulated,
        **report.facts,
        "tables": {table.name: json_rows(table.data) for table in report.tables},
    }


def _page(report: Report, out: Path) -> str:
    def image(figure: Figure) -> str:
        return base64.b64encode((out / "figures" / f"{figure.name}.png").read_bytes()).decode()

    def unbroken(text: str) -> str:
        return re.sub(r"(?<=\b[pgnDF]) ([<=]) (?=[−\d])", "\u00a0\\1\u00a0", text)

    templates = Environment(
        loader=PackageLoader("crowdtrial.analysis.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(image=image, unbroken=unbroken, layout=markup.layout_of)
    templates.tests.update(
        note=lambda block: isinstance(block, Note),
        table=lambda block: isinstance(block, Table),
        figure=lambda block: isinstance(block, Figure),
    )
    return templates.get_template("report.html").render(report=report)
