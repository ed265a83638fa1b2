"""`register`: the preregistration, under AsPredicted's headings, and the study's record of it."""

import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sqlalchemy import func, select

from crowdtrial.analysis.outcomes.definitions import definition_of
from crowdtrial.analysis.outcomes.study_plan import confirmatory_of
from crowdtrial.analysis.report.markup import markdown_text
from crowdtrial.analysis.report.wording import count, listed, plain
from crowdtrial.analysis.screening import exclusion_rules
from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Condition, Study
from crowdtrial.files.atomic import refuse_if_unwritable
from crowdtrial.files.outputs import OutputFile
from crowdtrial.hits.money import to_decimal
from crowdtrial.study.designs.registrations import (
    REGISTRATIONS_FILE,
    Registration,
    read_registrations,
    registration_of,
    write_registrations,
)
from crowdtrial.study.designs.settings import Difference, portable, setting_text
from crowdtrial.study.recruitment.check import corpus_findings
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, Role
from crowdtrial.study.workspace import Workspace

PREREGISTRATION_FILE = "preregistration.md"


@dataclass(frozen=True)
class Preregistration:
    out: Path
    hash: str
    date: str
    """When this design and plan were first registered."""
    changes: list[Difference]
    """Since the registration before, if this one is new."""
    warnings: list[str]


def register(workspace: Workspace, out: Path, now: float) -> Preregistration:
    """With the design and plan of the last registration, it writes that one again, as it was."""
    study, record = workspace.study, workspace.folder / REGISTRATIONS_FILE
    if out.resolve() == record.resolve():
        raise UserError(f"{out} is where the study remembers its registrations. Name another file with --out.")
    output = OutputFile(out, "register", "a preregistration that crowdtrial wrote")
    output.check()
    earlier, people = read_registrations(workspace.folder), _people(workspace)
    made = registration_of(workspace.design, people, now)
    changes, warnings = [], []
    if earlier and earlier[-1].hash == made.hash:
        made = earlier[-1]
        output.write(lambda path: _save(made, path))
    else:
        made = made.model_copy(update={"document": _document(workspace, made)})
        refuse_if_unwritable(record, "The study remembers its registrations there.")
        output.write(lambda path: _save(made, path))
        write_registrations(workspace.folder, [*earlier, made])
        changes = earlier[-1].differences(made) if earlier else []
    if taken := made.people.get(Mode.LIVE):
        stands = any(each is not made for each in earlier)
        outcome = "The report holds the study to the earlier one" if stands else "It is no preregistration"
        warnings.append(f"{count(taken, 'person', 'people')} had taken part before this registration. {outcome}.")
    if not study.plan.hypotheses:
        warnings.append('It states no hypothesis. Add hypotheses = ["..."] under [plan], and register again.')
    if unfilled := study.pages.placeholders:
        warnings.append(f"Fill in {listed(unfilled)} and register again, or the report will list them as changed.")
    warnings += [finding.text for finding in corpus_findings(workspace)]
    return Preregistration(out, made.hash, f"{made.at:%Y-%m-%d}", changes, warnings)


def _save(registration: Registration, path: Path) -> None:
    path.write_text(registration.document, encoding="utf-8", newline="\n")


def _people(workspace: Workspace) -> dict[str, int]:
    """Real people who have consented: by mode, with the live pilot apart."""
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
    """Every value is put in as text, unless it is marked `safe`."""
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
    """An underscore inside a word needs no escape, and reads better without one in a registry's form."""
    return re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", markdown_text(str(value)))


def _document(workspace: Workspace, registration: Registration) -> str:
    study = workspace.study
    outcome, planned = confirmatory_of(study)
    compared = planned.layout.conditions if planned.by == "condition" else list(planned.layout.blocks)
    return markdown_template(
        "preregistration.md.jinja",
        study=study,
        plan=study.plan,
        registration=registration,
        outcome=outcome,
        definition=definition_of(outcome, study),
        test=planned.described(outcome) if len(compared) > 1 else "",
        settings=[(condition.name, _settings_of(condition, study)) for condition in study.conditions],
        exclusions=exclusion_rules(study),
        reward=f"{to_decimal(study.payment.reward_cents)} {workspace.policy.currency}",
    )


def _settings_of(condition: Condition, study: Study) -> str:
    """Those in which the conditions differ or, with only one, those that it sets."""
    own, *every = (portable(each.model_dump(mode="json")) for each in (condition, *study.conditions))
    chosen = condition.model_dump(exclude_defaults=True)
    differing = [key for key in own if any(other.get(key) != own[key] for other in every)] if every[1:] else chosen
    shown = [key for key in differing if key not in ("name", "participants") and own[key] not in (None, "", [], {})]
    return "; ".join(f"{key.replace('_', ' ')}: {setting_text(own[key])}" for key in shown)
