"""A later version changes a default in every table of the study file, and a study that is under way does not notice."""

import json
import shutil
from pathlib import Path

import pytest
from pydantic import Field

from crowdtrial.analysis import read_tables
from crowdtrial.config import schema
from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.design import Block, BlockSequence, DesignSettings
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.plan import AutomationSign, ConfirmatoryTest
from crowdtrial.config.teaching import TeachingCondition, TeachingPlan, TeachingSettings, TeachingStudy
from crowdtrial.config.upgrade import EARLIER_DEFAULTS, EARLY_DEFAULTS
from crowdtrial.study.designs.protocol import freeze
from crowdtrial.study.export.folder import export
from crowdtrial.study.sharing.preregistration import register
from crowdtrial.study.store.study_folder import read_study
from crowdtrial.study.workspace import open_workspace
from tests.support.recruiting import edit_study
from tests.support.site import open_site

STORE_TESTS = Path(__file__).parents[1] / "store"
HALF_WAY = STORE_TESTS / "half_way/teaching/study"


class LaterTask(TeachingSettings):
    documents_per_round: int = 5
    max_documents: int | None = 1000


class LaterCondition(TeachingCondition):
    learner: str = "dualist"


class LaterCorpus(CorpusSettings):
    test_seed: int = 7


class LaterBlock(Block):
    instructions: str = "Take a breath."


class LaterSequence(BlockSequence):
    blocks: tuple[LaterBlock, ...]


class LaterDesign(DesignSettings):
    sequences: tuple[LaterSequence, ...] = ()


class LaterPlan(TeachingPlan):
    test: ConfirmatoryTest | None = None
    """The later version works this out in another way, and `rank` names the earlier way."""
    min_labels: int = 4
    exclude_automation: tuple[AutomationSign, ...] = ("no_script",)


class LaterStudy(TeachingStudy):
    task: LaterTask
    corpus: LaterCorpus
    corpora: dict[str, LaterCorpus] = Field(default_factory=dict)
    conditions: tuple[LaterCondition, ...]
    design: LaterDesign = LaterDesign()
    plan: LaterPlan = LaterPlan()


ONE_LINE_EACH = {
    "task.documents_per_round": 2,
    "task.max_documents": None,
    "teaching:conditions.learner": "supervised",
    "corpus.test_seed": lambda corpus: 1,
    "design.sequences.blocks.instructions": "",
    "plan.test": "rank",
    "plan.min_labels": 1,
    "plan.exclude_automation": (),
}


@pytest.fixture
def change_the_defaults(monkeypatch):
    def change(earlier_defaults=None):
        monkeypatch.setattr(schema, "task_part", lambda kind, part: LaterStudy)
        for key, value in (earlier_defaults or {}).items():
            monkeypatch.setitem(EARLIER_DEFAULTS, key, value)

    return change


def changed_settings(study):
    task, plan = study.task, study.plan
    return (
        *(task.documents_per_round, task.max_documents, study.conditions[0].learner, study.corpus.test_seed),
        *(plan.min_labels, plan.exclude_automation),
    )


EARLIER = (2, None, "supervised", 1, 1, ())
LATER = (5, 1000, "dualist", 7, 4, ("no_script",))


def new_study(folder):
    """Write the study file of the half-way study, with blocks of its own, into a folder that has no data."""
    folder.mkdir(exist_ok=True)
    shutil.copy(HALF_WAY / "study.toml", folder)
    sequences = [{"name": name, "blocks": [{"condition": name}]} for name in ("random", "uncertain")]
    edit_study(folder, "design", {"sequences": sequences})
    return folder


def test_a_study_of_0_2_0_keeps_its_defaults_design_and_registration(tmp_path, change_the_defaults):
    change_the_defaults(ONE_LINE_EACH)
    folder = shutil.copytree(HALF_WAY, tmp_path / "study")
    before = {name: (folder / name).read_bytes() for name in ("study.toml", "registrations.json")}
    with open_workspace(folder, Mode.LIVE) as workspace:
        assert (changed_settings(workspace.study), workspace.study.plan.test) == (EARLIER, "rank")
        workspace.check_protocol()
        assert {person.design for person in workspace.store.records().participants} == {workspace.design.hash}
        again = register(workspace, tmp_path / "again.md", 0)
        assert (again.hash, again.changes) == (json.loads(before["registrations.json"])[0]["hash"], [])
        assert len(export(workspace, tmp_path / "tables", 0)) == 1
    info = read_tables(tmp_path / "tables").info
    assert info.registration.differences == ()
    assert info.plan.model_dump(mode="json") == info.frozen.plan == info.registration.plan
    assert before == {name: (folder / name).read_bytes() for name in before}


def test_without_its_line_in_the_table_a_changed_default_is_refused(tmp_path, change_the_defaults):
    change_the_defaults()
    with (
        open_workspace(shutil.copytree(HALF_WAY, tmp_path / "study"), Mode.LIVE) as workspace,
        pytest.raises(UserError, match="froze the design"),
    ):
        workspace.check_protocol()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_exported_tables_keep_their_defaults(release, change_the_defaults):
    change_the_defaults(ONE_LINE_EACH)
    plan = read_tables(STORE_TESTS / "released" / release / "tables").info.plan
    signs = ("automation_flag", "no_script")
    assert (plan.test, plan.exclude_automation) == (("rank", ()) if release == "0.1.0" else ("adjusted", signs))


def test_an_early_default_reaches_written_blocks_the_practice_block_and_named_corpora(tmp_path, change_the_defaults):
    change_the_defaults(ONE_LINE_EACH | {"design.sequences.blocks.instructions": "As before."})
    folder = new_study(tmp_path)
    text = (folder / "study.toml").read_text().replace("[corpus]", "[corpora.own]")
    (folder / "study.toml").write_text(text)
    edit_study(folder, "design.practice", {"minutes": 1})
    study = load_study(folder, EARLY_DEFAULTS)
    assert [block.instructions for block in study.sequences[0].blocks] == ["As before.", "As before."]
    assert (study.corpora["own"].test_seed, study.corpus.test_seed) == (1, 1)


def meet(folder):
    with open_site(folder) as site:
        site.started()


def freeze_it(folder):
    with open_workspace(folder, Mode.LIVE) as workspace:
        workspace.store.set_run(frozen=freeze(workspace.study, workspace.design.fingerprint, 0))


def register_it(folder):
    with open_workspace(folder) as workspace:
        return register(workspace, folder / "preregistration.md", 0).hash


@pytest.mark.parametrize("bind", [meet, freeze_it, register_it])
def test_a_study_of_this_version_needs_no_table(tmp_path, change_the_defaults, bind):
    folder = new_study(tmp_path)
    registered = bind(folder)
    before = read_study(folder)
    change_the_defaults()
    with open_workspace(folder, Mode.LIVE if bind is freeze_it else Mode.REHEARSAL) as workspace:
        assert isinstance(workspace.study, LaterStudy)
        assert workspace.study.model_dump() == before.model_dump()
        workspace.check_protocol()
        assert {person.design for person in workspace.store.records().participants} <= {workspace.design.hash}
    if registered:
        assert register_it(folder) == registered


def test_a_study_that_nobody_has_met_takes_todays_defaults(tmp_path, change_the_defaults):
    folder = new_study(tmp_path)
    with open_site(folder) as site:
        site.started()
        site.set_run(simulated=True)
    change_the_defaults(ONE_LINE_EACH)
    assert changed_settings(read_study(folder)) == LATER


def test_removing_a_line_from_the_file_gives_the_default_and_not_the_stored_value(tmp_path):
    folder = new_study(tmp_path)
    original = (folder / "study.toml").read_text()
    edit_study(folder, "task.documents_per_round", 9)
    meet(folder)
    (folder / "study.toml").write_text(original)
    assert read_study(folder).task.documents_per_round == 2


def test_a_setting_that_0_2_0_ignored_is_refused_only_where_nobody_has_met_it(tmp_path):
    met = shutil.copytree(STORE_TESTS / "half_way/labelling/study", tmp_path / "study")
    assert "min_seconds_per_document" in (met / "study.toml").read_text()
    assert read_study(met).task.kind == "labelling"
    shutil.copy(met / "study.toml", tmp_path)
    with pytest.raises(UserError, match="min_seconds_per_document is for a teaching study"):
        read_study(tmp_path)


@pytest.mark.parametrize("copy", ["full", "chosen"])
def test_a_registration_of_0_2_0_that_was_edited_is_refused(tmp_path, copy):
    records = json.loads((HALF_WAY / "registrations.json").read_text(encoding="utf-8"))
    records[0]["plan"][copy]["hypotheses"] = ["Something else."]
    (new_study(tmp_path) / "registrations.json").write_text(json.dumps(records))
    with pytest.raises(UserError, match="was edited"):
        read_study(tmp_path)
