"""Make a deposit, which is a folder that is fit to publish. It comes from the database, never from earlier exports."""

import hashlib
import platform
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

import tomlkit

from crowdtrial.analysis import Analysis, analyze, read_tables
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.script import r_script
from crowdtrial.analysis.report.wording import count, listed
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE, parse_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Study
from crowdtrial.files.outputs import RECORD_SUFFIX, Output
from crowdtrial.files.tables import write_csv
from crowdtrial.study.designs.design import Design
from crowdtrial.study.designs.registrations import read_registrations
from crowdtrial.study.designs.settings import portable
from crowdtrial.study.export.destination import DEPOSIT_README, deposit_output
from crowdtrial.study.export.folder import FolderContents, folder_contents, unscored_finishers, write_tables
from crowdtrial.study.export.masking import Masker
from crowdtrial.study.participants.standing import Standing, standing_of
from crowdtrial.study.sharing.codebook import codebook
from crowdtrial.study.sharing.pages import static_pages
from crowdtrial.study.sharing.preregistration import PREREGISTRATION_FILE, markdown_template
from crowdtrial.study.sharing.withholding import DepositOptions, Selection, publishable, select_answers
from crowdtrial.study.task import runner_of
from crowdtrial.study.workspace import Workspace

CHECKSUMS = "SHA256SUMS"
_PRIVATE_SETTINGS = {
    "recruitment": {"public_url", "bar_studies", "mturk", "prolific", "link", "options"},
    "payment": {"budget_cents", "reserve_percent"},
}
"""The settings that name the researcher's accounts, servers and funds."""


@dataclass(frozen=True)
class Deposit:
    out: Path
    participants: int
    simulated: bool
    files: list[str]
    left_out: list[str]
    """What was held back, in words."""
    questions: list[str]
    """The questions whose answers are in it."""
    findings: Sequence[str]
    warnings: list[str]


def deposit(
    workspace: Workspace, out: Path, now: float, options: DepositOptions, progress: Callable[[int, int], None]
) -> Deposit:
    """Write the tables, report, design and pages of a study to a folder that can be published."""
    output = deposit_output(workspace, out)
    _check_place(workspace, output)
    progress(0, 100)
    private = folder_contents(workspace, now)
    if not private[-1].people:
        raise UserError(f"Nobody has taken part in the {workspace.mode} study, so there is nothing to deposit.")
    masker = Masker.of(workspace.store)
    designs = _designs(workspace, private)
    primary_outcome = workspace.study.plan.primary_outcome or ""
    selection = select_answers((each.study for each in designs), private, options, primary_outcome)
    groups = [publishable(each, options, selection, masker) for each in private]
    left_out = list(_left_out(private, groups, options, selection))
    warnings = list(_warnings(workspace, private, now))
    with output.replacing() as draft:
        folders = write_tables(groups, draft / "tables")
        tables = _as_if_inside(read_tables(draft / "tables"), draft)
        report = _report(tables, draft, lambda done, total: progress(10 + 70 * done // total, 100))
        write_csv(codebook(groups, tables), draft / "codebook.csv")
        texts = {"check.R": r_script(Results(cohorts_of([tables])[0])), "versions.txt": _versions()}
        places = [*(f"earlier-{number}/" for number in range(1, len(designs))), ""]
        for place, design in zip(places, designs, strict=True):
            study = _as_run(design, workspace.study, masker)
            texts[f"design/{place}{STUDY_FILE}"] = _study_file(study)
            try:
                pages = static_pages(workspace, study, design.fingerprint, shows_corpus=options.shows_corpus(study))
                texts |= {f"pages/{place}{name}": html for name, html in pages.items()}
            except UserError as error:
                warnings.append(f"The participant's pages{f' of {place[:-1]}' if place else ''} are missing. {error}")
        if tables.info.registration:
            registrations = read_registrations(workspace.folder)
            binding = next(each for each in registrations if each.hash == tables.info.registration.hash)
            texts[PREREGISTRATION_FILE] = masker.without_secrets(binding.document)
        texts[DEPOSIT_README] = markdown_template(
            "README.md.jinja",
            study=workspace.study,
            info=tables.info,
            report=report,
            groups=list(zip(folders, groups, strict=True)),
            designs=[
                (place, design, sum(p.design == design.hash for each in private for p in each.people))
                for place, design in zip(places, designs, strict=True)
            ],
            files=texts,
            left_out=left_out,
            credits=dict.fromkeys(_credits(designs[-1].with_todays(workspace.study))),
        )
        files = _write(texts, draft)
    progress(100, 100)
    others = [path for path in _files_in(out) if path not in files and path != output.record_name]
    if others:
        warnings.append(f"{out} also holds {count(len(others), 'file')} of yours, such as {others[0]}. Check them.")
    people = sum(len(each.people) for each in groups)
    kept = list(dict.fromkeys(_questions_in(groups)))
    return Deposit(out, people, report.simulated, files, left_out, kept, report.findings, warnings)


def _check_place(workspace: Workspace, output: Output) -> None:
    out = output.folder
    if workspace.folder.resolve().is_relative_to(out.resolve()) or (out / STUDY_FILE).exists():
        raise UserError(f"{out} holds a study, with its worker IDs, and a deposit is public. {output.remedy}")
    output.check([CHECKSUMS, "check.R", "tables/participants.csv", "report/report.html"])


def _designs(workspace: Workspace, groups: Sequence[FolderContents]) -> list[Design]:
    """Return every design that anyone met, with that of the latest tables last."""
    people = sorted((person for each in groups for person in each.people), key=lambda person: person.consented_at or 0)
    latest = groups[-1].design
    earlier = dict.fromkeys(person.design for person in people if person.design != latest.hash)
    return [*map(workspace.design_named, earlier), latest]


def _as_run(design: Design, today: Study, masker: Masker) -> Study:
    return parse_study(masker.without_secrets(design.with_todays(today).model_dump(mode="json")))


def _study_file(study: Study) -> str:
    """Return a study file with every setting written out, so that it means the same under other defaults."""
    settings = portable(study.model_dump(mode="json", exclude=_PRIVATE_SETTINGS, exclude_none=True))
    if study.corpora:
        del settings["corpus"]
    return f"# The design as it was run, with the plan and quotas of the day of the deposit.\n{tomlkit.dumps(settings)}"


def _as_if_inside(tables: Tables, draft: Path) -> Tables:
    """Rename the tables' sources, so that the report names its inputs as a reader of the deposit finds them."""
    sources = {stem: f"tables/{Path(source).name}" for stem, source in tables.sources.items()}
    warnings = tuple(text.replace(str(draft / "tables"), "tables") for text in tables.warnings)
    return replace(tables, folder=Path("tables"), sources=sources, warnings=warnings)


def _report(tables: Tables, draft: Path, progress: Callable[[int, int], None]) -> Analysis:
    report = analyze(tables, draft / "report", progress=progress)
    for record in (draft / "report").glob(f".*{RECORD_SUFFIX}"):
        record.unlink()
    return report


def _left_out(
    private: Sequence[FolderContents],
    groups: Sequence[FolderContents],
    options: DepositOptions,
    selection: Selection,
) -> Iterator[str]:
    questions = selection.withheld
    for reason in dict.fromkeys(questions.values()):
        yield f"the answers to {listed(name for name in questions if questions[name] == reason)} ({reason})"
    columns = {
        name for each in private for name in each.tables["participants"].columns if name.startswith("demographic_")
    }
    if len(selection.demographics) < len(columns):
        yield f"the marketplace's {'other ' if selection.demographics else ''}demographics"
    tables = [table for each in private for table in each.tables.values()]
    if not options.free_text and any("in_corpus" in table and table["in_corpus"].eq(False).any() for table in tables):
        yield "words that people typed and the corpus lacks, each of which is now a [typed-word-N]"
    if not options.free_text and any(len(each.tables["overrides"]) for each in groups):
        yield "the researcher's reasons in overrides.csv"
    if any(runner_of(each.design.study).corpus_text and not options.shows_corpus(each.design.study) for each in groups):
        yield "the texts of the corpus"


def _questions_in(groups: Sequence[FolderContents]) -> Iterator[str]:
    for each in groups:
        columns = each.tables["participants"].columns
        yield from (name.partition("_")[2] for name in columns if name.startswith(("survey_", "demographic_")))
        if "answers" in each.tables:
            yield from each.tables["answers"]["question"].unique()


def _warnings(workspace: Workspace, groups: Sequence[FolderContents], now: float) -> Iterator[str]:
    people = [person for each in groups for person in each.people]
    run = workspace.store.current_run()
    if workspace.mode is not Mode.LIVE and not run.simulated:
        yield f"These are {workspace.mode} data, and the deposit says so."
    active = sum(standing_of(person, now) is Standing.WORKING for person in people)
    if active:
        yield f"{count(active, 'person is', 'people are')} still at work. Deposit again when the study has ended."
    elif run.launched and run.admitting:
        yield "The study is still recruiting. Stop recruitment, and deposit again."
    pays = [each.info["pay"] for each in groups if "pay" in each.info]
    unpaid = sum(pay["finished"] - pay["paid"] for pay in pays if any(pay["rewards_cents"]))
    if unpaid:
        yield f"{unpaid:,} of those who finished have no payment on record. Pay them, and deposit again."
    unscored = len(unscored_finishers(people))
    if unscored:
        yield f"The last score of {count(unscored, 'person', 'people')} is missing. The study's status says why."
    if len(groups) > 1:
        yield (
            f"People took part under {len(groups)} designs that cannot be compared. All have their tables, but the "
            f"report and check.R cover only the {count(len(groups[-1].people), 'person', 'people')} of the latest."
        )


def _credits(study: Study) -> Iterator[str]:
    return (corpus.credit for corpus in study.corpora.values() or [study.corpus] if corpus.credit)


def _versions() -> str:
    """Return the installed versions of crowdtrial and its dependencies, as a requirements file."""
    lines = [f"# Python {platform.python_version()}", f"crowdtrial=={version('crowdtrial')}"]
    for requirement in sorted(each for each in requires("crowdtrial") or () if "extra ==" not in each):
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(PackageNotFoundError):  # Some are for other systems.
            lines.append(f"{name}=={version(name)}")
    return "\n".join(lines) + "\n"


def _write(texts: dict[str, str], draft: Path) -> list[str]:
    """Write the texts, and then the checksums of the whole draft for `sha256sum --check`. Return its files."""
    for name, text in texts.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_text(text, encoding="utf-8", newline="\n")
    sums = [f"{hashlib.sha256((draft / name).read_bytes()).hexdigest()}  {name}\n" for name in _files_in(draft)]
    (draft / CHECKSUMS).write_text("".join(sums), encoding="utf-8", newline="\n")
    return _files_in(draft)


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
