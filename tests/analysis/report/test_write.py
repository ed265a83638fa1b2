"""One written report, whose names would be markup in every format."""

import csv
import hashlib
import json
import shlex
import subprocess

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from crowdtrial.analysis import analyze
from crowdtrial.analysis.report.markup import latex, latex_text
from crowdtrial.study.cli.main import app
from devtools.evaluations import pairs, ratings
from tests.support.legible import check_in_print, check_on_a_phone
from tests.support.needs import program
from tests.support.systems import TYPES, judged
from tests.support.tables import made_up, write_folder

NAMES = ["<script>alert(1)</script>", r"_50% & $\bad{x}$ #1 | *~^", "=sum [é ß 中]"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    frames = made_up(dict(zip(NAMES, [0.6, 0.7, 0.8], strict=True)), words=NAMES[2:])
    frames["participants"]["survey_comments"] = [f"{NAMES[at % 3]} {at} " * 8 for at in range(24)]
    tables = write_folder(folder / "my tables", frames, {"simulated": True, "preset": "movies"})
    steps = []
    result = analyze([tables], folder / "report", seed=3, progress=lambda done, total: steps.append(done / total))
    assert steps == sorted(steps) and steps[-1] == 1
    return result


def results_of(folder):
    return json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)


def compile_latex(folder, sources):
    (folder / "all.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + "\n".join(sources) + r"\end{document}"
    )
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout


def test_the_folder_has_each_format(written):
    folder = written.path.parent
    files = {path.relative_to(folder).as_posix() for path in folder.glob("*/*")}

    assert files == set(results_of(folder)["files"])
    assert files >= {f"tables/{name}.{kind}" for name in ("ks", "regression") for kind in ("csv", "md", "tex")}
    assert (folder / "figures/figure2.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "figures/figure2.png").read_bytes().startswith(b"\x89PNG")


def test_numbers_are_unrounded_and_marked_as_simulated(written):
    folder = written.path.parent
    saved = pd.read_csv(folder / "tables/ks.csv", converters={"p": float})

    assert saved["p"].tolist() == written.tables["ks"]["p"].tolist()
    assert saved["p"].tolist() == [row["p"] for row in results_of(folder)["tables"]["ks"]]
    assert saved["simulated"].all()
    for path in [written.path, *folder.glob("tables/*.md"), *folder.glob("tables/*.tex")]:
        assert "Simulated participants" in path.read_text()


def test_names_stay_text_in_spreadsheets_and_markdown(written):
    tables = written.path.parent / "tables"
    with (tables / "summary.csv").open(encoding="utf-8") as file:
        assert [row["condition"] for row in csv.DictReader(file)] == [*NAMES[:2], f"'{NAMES[2]}"]

    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse((tables / "summary.md").read_text(encoding="utf-8"))

    cells = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert all([("text", name)] in cells for name in NAMES)


def test_every_latex_table_compiles_and_fits_the_page(written, tmp_path):
    log = compile_latex(tmp_path, [path.read_text() for path in sorted(written.path.parent.glob("tables/*.tex"))])

    assert "Float too large" not in log
    assert "Overfull" not in log


@pytest.mark.parametrize("made", [ratings, pairs])
def test_the_latex_tables_of_systems_and_judges_compile_and_fit_the_page(made, tmp_path):
    answers = made(quality=(0, 0.5, 1), raters=6).replace({"s0": "gpt_4 & co", "s1": "top 5% #1", "s2": "_&%#"})
    kind = TYPES[answers["question"][0]]
    names = ["fluent_& 100% #1", "#2 a_b & c%"]
    answers = pd.concat([answers.assign(question=name) for name in names], ignore_index=True)
    screen = [name for name in answers if name not in ("participant", "answer")]
    answers["judge_big_model"] = answers.groupby(screen)["answer"].transform("first")
    tables = judged(answers, questions=[{"name": name, **kind} for name in names])

    folder = analyze([tables], tmp_path / "report").path.parent

    sources = {path.stem: path.read_text() for path in sorted(folder.glob("tables/*.tex"))}
    assert {"systems", "system_differences", "judges"} <= sources.keys()
    assert r"gpt\_4 \& co" in sources["systems"] and r"top 5\% \#1" in sources["systems"]
    assert r"100\% \#1" in sources["judges"]
    log = compile_latex(tmp_path, sources.values())
    assert "Float too large" not in log
    assert "Overfull" not in log


def test_any_character_compiles(tmp_path):
    codes = [*range(0x250), *range(0x370, 0x420), *range(0x1E00, 0x1F00), *range(0x2010, 0x2030)]
    characters = pd.DataFrame({"Character": [chr(code) + " x" for code in codes]})

    assert all(latex_text(chr(code)).isascii() for code in codes)
    assert "Output written" in compile_latex(tmp_path, [latex(characters, "β ρ ± ≥ ≤ € −", "", "characters")])


def test_latex_prints_what_was_typed():
    assert latex_text(r"\input{x} 5% a_b") == r"{\textbackslash}input\{x\} 5\% a\_b"
    assert latex_text('[*] | "') == r"{[}{*}{]} $|$ \texttt{\char34}"
    assert latex_text("e\u0301 ß\n中 ą") == r"\'e {\ss} (U+4E2D) (U+0105)"
    assert latex_text("ǎ ẽ ỳ ạ ệ ế") == r"\v{a} \~{e} \`{y} \d{a} \d{\^{e}} (U+1EBF)"


def test_the_page_is_self_contained_accessible_and_shows_names_as_text(written, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(written.path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [written.path.as_uri()]
    assert page.locator("h2").first.inner_text() == "Findings"
    assert all(name in page.locator("#findings").text_content() for name in NAMES)
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    check_in_print(page)
    check_on_a_phone(page)


@pytest.mark.soak
def test_the_page_has_no_serious_accessibility_finding(written, page):
    page.goto(written.path.as_uri())

    found = Axe().run(page).response["violations"]

    assert [problem["id"] for problem in found if problem["impact"] in ("serious", "critical")] == []


@pytest.mark.soak
def test_the_stated_command_makes_the_same_files_and_leaves_the_users_own(written, tmp_path, monkeypatch):
    first = written.path.parent
    provenance = results_of(first)["provenance"]
    source = first.parent / "my tables/actions.csv"
    assert provenance["inputs"][str(source)] == hashlib.sha256(source.read_bytes()).hexdigest()
    (tmp_path / "report/figures").mkdir(parents=True)
    (tmp_path / "report/figures/mine.png").touch()
    monkeypatch.chdir(tmp_path)

    done = CliRunner().invoke(app, shlex.split(provenance["command"])[1:], catch_exceptions=False)

    assert written.findings[0] in done.output
    for name in ["report.html", "results.json", *results_of(first)["files"]]:
        assert (tmp_path / "report" / name).read_bytes() == (first / name).read_bytes(), name
    assert [path.name for path in tmp_path.glob("report/figures/*") if not path.stat().st_size] == ["mine.png"]
