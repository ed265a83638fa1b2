"""Writing a report folder: `report.html`, `results.json`, `figures/` and `tables/`."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from crowdtrial.analysis.report import markup
from crowdtrial.analysis.report.drawing import Picture, font_warnings
from crowdtrial.analysis.report.folder import PAGE, RESULTS
from crowdtrial.analysis.report.model import Report, Table
from crowdtrial.analysis.report.page import page
from crowdtrial.analysis.report.parallel_drawing import draw_in_parallel
from crowdtrial.analysis.report.wording import json_rows
from crowdtrial.files.outputs import Output
from crowdtrial.files.tables import write_csv


def write_report(report: Report, output: Output, progress: Callable[[int, int], None]) -> Report:
    """Write the folder in place of an earlier report's files, and return the report with any warning from drawing."""
    with draw_in_parallel(report.figures, report.stamp) as drawn, output.replacing() as out:
        for folder in ("figures", "tables"):
            (out / folder).mkdir()
        files = [path for table in report.tables for path in _write_table(table, out / "tables", report)]
        pictures = {}
        for figure, picture in zip(report.figures, drawn, strict=True):
            pictures[figure.name] = picture
            files += _write_picture(picture, out / "figures" / figure.name)
            progress(len(pictures), len(report.figures))
        report = replace(report, warnings=[*report.warnings, *font_warnings(pictures.values())])
        results = _results(report, [path.relative_to(out).as_posix() for path in files])
        (out / RESULTS).write_text(json.dumps(results, indent=1, allow_nan=False) + "\n", encoding="utf-8")
        (out / PAGE).write_text(page(report, pictures), encoding="utf-8")
    return report


def _write_table(table: Table, folder: Path, report: Report) -> list[Path]:
    path = folder / f"{table.name}.csv"
    needs_mark = report.simulated and "simulated" not in table.data
    write_csv(table.data.assign(simulated=True) if needs_mark else table.data, path)
    if table.printed is None:
        return [path]
    caption = f"{table.caption} {report.stamp}".strip()
    texts = {
        path.with_suffix(".md"): markup.markdown(table.printed, caption, table.printed_footnote),
        path.with_suffix(".tex"): markup.latex(table.printed, caption, table.printed_footnote, table.name),
    }
    for target, text in texts.items():
        target.write_text(text, encoding="utf-8")
    return [path, *texts]


def _write_picture(picture: Picture, stem: Path) -> list[Path]:
    png, pdf = stem.with_suffix(".png"), stem.with_suffix(".pdf")
    png.write_bytes(picture.png)
    pdf.write_bytes(picture.pdf)
    return [png, pdf]


def _results(report: Report, files: list[str]) -> dict[str, object]:
    return {
        "format": 1,
        "files": files,
        "findings": [str(finding) for finding in report.findings],
        "warnings": list(report.warnings),
        "notes": [str(note) for note in report.notes],
        "simulated": report.simulated,
        **report.facts,
        "tables": {table.name: json_rows(table.data) for table in report.tables},
    }
