"""Write the preregistration under AsPredicted's headings, and keep the study's record of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sqlalchemy import func, select

from crowdtrial.analysis.outcomes.definitions import definition_of
from crowdtrial.analysis.outcomes.study_plan import confirmatory_of, refuse_untestable
from crowdtrial.analysis.report.markup import markdown_text
from crowdtrial.analysis.report.wording import count, listed, plain
from crowdtrial.analysis.screening import exclusion_rules
from crowdtrial.config.differences import Difference, setting_text
from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Condition, Study
from crowdtrial.files.atomic import refuse_if_unwritable
from crowdtrial.files.outputs import OutputFile
from crowdtrial.hits.money import to_decimal
from crowdtrial.study.designs.registrations import (
    Registration,
    new_registration_record,
    read_registrations,
    registration_from,
)
from crowdtrial.study.designs.settings import portable
from crowdtrial.study.recruitment.check import corpus_findings, quota_findings
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, Role
from crowdtrial.study.store.registrations_file import REGISTRATIONS_FILE, add_registration_record
from crowdtrial.study.workspace import Workspace

PREREGISTRATION_FILE = "preregistration.md"


@dataclass(frozen=True)
class Preregistration:
    out: Path
    hash: str
    date: str
    """When this design and plan were first registered."""
    changes: list[Difference]
    """What changed since the registration before, if this one is new."""
    warnings: list[str]


def register(workspace: Workspace, out: Path, now: float) -> Preregistration:
    """Register the study and write its preregistration. If nothing has changed, write the last one again as it was."""
    records_file = workspace.folder / REGISTRATIONS_FILE
    if out.resolve() == records_file.resolve():
        raise UserError(f"{out} is where the study remembers its registrations. Name another file with --out.")
    output = OutputFile(out, "register", "a preregistration that crowdtrial wrote")
    output.check()
    earlier = read_registrations(workspace.folder)
    record = new_registration_record(workspace.design, workspace.kept_defaults, _people(workspace), now)
    registration = registration_from(record)
    changes = earlier[-1].differences(registration) if earlier else []
    if earlier and not changes:
        registration = earlier.pop()
        output.write(partial(_save, registration.document))
    else:
        document = _document(workspace, registration)
        refuse_if_unwritable(records_file, "The study remembers its registrations there.")
        output.write(partial(_save, document))
        add_registration_record(workspace.folder, record | {"document": document})
    warnings = list(_warnings(workspace, registration, is_first=not earlier))
    return Preregistration(out, registration.hash, f"{registration.at:%Y-%m-%d}", changes, warnings)


def _warnings(workspace: Workspace, registration: Registration, *, is_first: bool) -> Iterator[str]:
    study = workspace.study
    people = registration.people.get(Mode.LIVE)
    if people:
        outcome = "It is no preregistration" if is_first else "The report holds the study to the earlier one"
        yield f"{count(people, 'person', 'people')} had taken part before this registration. {outcome}."
    if not study.plan.hypotheses:
        yield 'It states no hypothesis. Add hypotheses = ["..."] under [plan], and register again.'
    if study.pages.placeholders:
        yield f"Fill in {listed(study.pages.placeholders)} and register again, or the report will list them as changed."
    for finding in [*corpus_findings(workspace), *quota_findings(workspace)]:
        yield finding.text


def _save(document: str, path: Path) -> None:
    path.write_text(document, encoding="utf-8", newline="\n")


def _people(workspace: Workspace) -> dict[str, int]:
    """Count the real people who have consented, by mode, with the live pilot apart."""
    found: dict[str, int] = {}
    database = workspace.store.database
    for run in (run for run in database.runs() if not run.simulated):
        placed = select(Participant.role, func.count()).where(Participant.consented_at.is_not(None))
        with Store(database, run.mode, run.study_name).read() as session:
            for role, people in session.execute(placed.group_by(Participant.role)):
                if role is not Role.PREVIEW:
                    name = "pilot" if (run.mode, role) == (Mode.LIVE, Role.PILOT) else run.mode.value
                    found[name] = found.get(name, 0) + people
    return found


def markdown_template(name: str, **context: object) -> str:
    """Render a template. Every value is put in as text, unless it is marked `safe`."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        finalize=lambda value: value if hasattr(value, "__html__") else _as_text(value),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(counted=count, listed=listed, plain=plain)
    return environment.get_template(name).render(**context)


def _as_text(value: object) -> str:
    """Escape Markdown, except an underscore inside a word, which reads better unescaped in a registry's form."""
    return re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", markdown_text(str(value)))


def _document(workspace: Workspace, registration: Registration) -> str:
    study = workspace.study
    outcome, planned = confirmatory_of(study, workspace.item_values)
    refuse_untestable(study, outcome, planned)
    return markdown_template(
        "preregistration.md.jinja",
        study=study,
        plan=study.plan,
        registration=registration,
        outcome=outcome,
        definition=definition_of(outcome, study),
        test="" if planned.obstacle else planned.described(outcome),
        compares_items=planned.compares_items,
        settings=[(condition.name, _settings_of(condition, study)) for condition in study.conditions],
        fills_raters=any(study.task_of(block).fills_raters for each in study.sequences for block in each.blocks),
        exclusions=exclusion_rules(study),
        reward=f"{to_decimal(study.payment.reward_cents)} {workspace.policy.currency}",
    )


def _settings_of(condition: Condition, study: Study) -> str:
    """Describe the settings in which the conditions differ or, with only one, those that are not the usual ones."""
    own = portable(condition.model_dump(mode="json"))
    if len(study.conditions) > 1:
        every = [portable(each.model_dump(mode="json")) for each in study.conditions]
        notable = [key for key in own if any(other[key] != own[key] for other in every)]
    else:
        notable = list(condition.model_dump(exclude_defaults=True))
    shown = [key for key in notable if key not in ("name", "participants") and own[key] not in (None, "", [], {})]
    return "; ".join(f"{key.replace('_', ' ')}: {setting_text(own[key])}" for key in shown)
