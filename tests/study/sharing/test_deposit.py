import hashlib
import json
import re
import shutil
import sqlite3
import zlib
from contextlib import closing, suppress

import pandas as pd
import pytest

from crowdtrial.analysis import read_tables
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.questionnaires import Questionnaire
from crowdtrial.files.tables import read_table_file
from crowdtrial.study.api import open_study
from crowdtrial.study.export.folder import export, folder_contents
from crowdtrial.study.export.masking import Masker
from crowdtrial.study.sharing.codebook import codebook
from crowdtrial.study.sharing.withholding import DepositOptions, publishable, select_answers
from crowdtrial.study.simulation.rehearsal import rehearse
from crowdtrial.study.workspace import open_workspace
from devtools import readers
from devtools.studies import write_study
from tests.support.commands import command, command_json
from tests.support.labelling import EVERYTHING, QUESTIONS, Labeller, documents, write_labelling
from tests.support.recruiting import edit_study
from tests.support.rscript import AGREES, checked, run_check
from tests.support.site import FULL, open_site

POINTS = ["Low", "", "", "", "High"]
RATING = {
    "name": "rating",
    "when": "after_each_block",
    "questions": [
        {"name": "load", "type": "likert", "question": "Rate it.", "options": POINTS, "rows": [
            {"name": f"part{number}", "question": f"Statement {number}"} for number in range(6)
        ]},
    ],
    "scales": [
        {"name": "strain", "questions": ["load"], "reversed": ["part1"], "score": "raw_tlx"},
        {"name": "pair", "questions": ["part0", "part2"], "score": "sum"},
    ],
}  # fmt: skip
ABOUT_YOU = {
    "name": "last",
    "questions": [
        {"name": "age", "type": "number", "question": "Your age?", "min": 18, "max": 99},
        {"name": "remark", "type": "text", "question": "Any remark?"},
        {"name": "fun", "type": "slider", "question": "Was it fun?"},
        {"name": "q7", "type": "choice", "question": "Whom do you love?", "options": ["Men", "Women"]},
    ],
}
CONDITIONS = [
    {"name": "after", "suggestions": "after", **EVERYTHING, "ask_confidence": True},
    {"name": "again", "suggestions": "after", "ask_confidence": True},
    {"name": "asked", "suggestions": "on_request"},
    {"name": "begged", "suggestions": "on_request"},
]


def simulated(folder):
    with open_workspace(folder) as workspace:
        export(workspace, folder / "tables", rehearse(workspace).now)
    return folder


def query(folder, sql, *values):
    with closing(sqlite3.connect(folder / "study.sqlite")) as database, database:
        return [cell for row in database.execute(sql, values) for cell in row if cell]


def every_byte(folder):
    """In lower case, with the compressed streams of PDFs opened too."""
    contents = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    for stream in re.findall(rb"stream\r?\n(.*?)endstream", b"".join(contents), re.DOTALL):
        with suppress(zlib.error):
            contents.append(zlib.decompress(stream))
    return b"\n".join(contents).lower()


def secrets_of(folder):
    columns = {
        "workers": "worker_id, key",
        "participants": "token, code",
        "visits": "assignment",
        "submissions": "worker_id, assignment",
        "ledger": "token",
        "batches": "id",
        "runs": "secret",
    }
    return [each for table, names in columns.items() for each in query(folder, f"SELECT {names} FROM {table}")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A registered labelling study on a corpus of its own, in which someone typed all that they should not have."""
    folder = write_labelling(
        tmp_path_factory.mktemp("study"),
        rows=documents(8),
        conditions=CONDITIONS,
        questionnaires=[*QUESTIONS, ABOUT_YOU],
        recruitment={"marketplace": "prolific", "per_condition": 3, "public_url": "https://lab.example.org"},
    )
    edit_study(folder, "corpus.path", str(folder / "corpus.csv"))
    command_json("register", folder)
    simulated(folder)
    [answers, *_] = query(folder, "SELECT answers FROM participants WHERE status = 'complete' ORDER BY id")
    pages = json.loads(answers)
    next(iter(pages.values()))["given"]["remark"] = (
        f"I am Zebedee, zeb@mail.example. {' '.join(secrets_of(folder)).swapcase()}"
    )
    query(folder, "UPDATE participants SET answers = ? WHERE answers = ?", json.dumps(pages), answers)
    query(folder, "UPDATE participants SET demographics = ?", json.dumps({"nationality": "Ruritanian"}))
    return folder


@pytest.fixture(scope="module")
def deposited(study):
    command_json("deposit", study)
    return study / "deposit"


def test_no_byte_of_it_is_an_id_a_token_a_code_or_private_text(study, deposited):
    content, secrets = every_byte(deposited), secrets_of(study)
    assert len(secrets) > 80 and b"p0001" in content
    private = ["Zebedee", "Ruritanian", "lab.example.org", str(study), "is <b>fine", "u003cb>fine", "because \\u003ci"]
    assert [each for each in (*secrets, *private) if each.lower().encode() in content] == []
    assert set(read_tables(deposited / "tables")["answers"]["question"]) - {"label"} == {"hard"}
    reported = every_byte(deposited / "report")
    assert [each for each in (b"survey_age", b"survey_fun", b"women", b"whom do you") if each in reported] == []


def test_what_is_asked_for_is_in_it_and_still_no_id_token_or_code(study, tmp_path):
    flags = ["--free-text", "--demographics", "--corpus-text", "--include", "last", "--without", "fun"]
    said = command_json("deposit", study, "--out", tmp_path, *flags)
    content = every_byte(tmp_path)
    assert all(each in content for each in (b"zebedee", b"ruritanian", b"u003cb"))
    assert [each for each in secrets_of(study) if each.lower().encode() in content] == []
    assert b"zeb@" not in content
    assert {"age", "remark", "nationality"} <= set(said["questions"]) and "fun" not in said["questions"]


def test_r_finds_the_reports_result_which_is_that_of_the_private_tables(study, deposited):
    done = run_check(deposited)
    assert done.returncode == 0 and AGREES in done.stdout and "Simulated" in done.stdout
    assert pd.read_csv(deposited / "report/tables/confirmatory.csv")["p"].tolist() == pytest.approx(
        checked(study)["p"].tolist(), nan_ok=True
    )
    assert json.loads((deposited / "report/results.json").read_text())["as_registered"] == {"assisted": True}


def test_its_checksums_codebook_and_design_are_whole(study, deposited):
    sums = dict(line.split("  ")[::-1] for line in (deposited / "SHA256SUMS").read_text().splitlines())
    files = {path.relative_to(deposited).as_posix(): path for path in deposited.rglob("[!.]*") if path.is_file()}
    del files["SHA256SUMS"]
    assert sums == {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
    book = read_table_file(deposited / "codebook.csv", ["table"])
    columns = {(path.name, name) for path in deposited.glob("tables/*.csv") for name in pd.read_csv(path).columns}
    assert columns == set(zip(book["table"], book["column"], strict=True)) and all(book["meaning"])
    again, original = load_study(deposited / "design"), load_study(study)
    assert again.model_dump(exclude={"corpus", "recruitment"}) == original.model_dump(exclude={"corpus", "recruitment"})
    assert (deposited / "preregistration.md").read_bytes() == (study / "preregistration.md").read_bytes()


def test_its_pages_open_without_a_server(deposited, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((deposited / "pages/index.html").as_uri())
    links = dict.fromkeys(page.locator("a").evaluate_all("links => links.map(link => link.href)"))
    texts = {}
    for link in links:
        page.goto(link)
        texts[link.rpartition("-")[2]] = page.locator("body").inner_text()
    assert len(links) == len(list(deposited.glob("pages/[0-9]*"))) and "xxxx x xx" in texts["task.html"]
    assert "Consent" in texts["consent.html"] and "Your age?" in texts["questions.html"] and "XXXX" in texts["end.html"]
    assert {url for url in requests if not url.startswith("data:")} == {
        (deposited / "pages/index.html").as_uri(),
        *links,
    }


def test_it_replaces_only_its_own_and_nothing_replaces_its_tables(study, deposited, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for out in (tmp_path, study, study.parent, study / "study.sqlite"):
        assert isinstance(command("deposit", study, "--out", out).exception, UserError), out
    assert "has no record of writing it" in str(command("export", study, "--out", deposited / "tables").exception)
    assert "Did you mean 'fun'" in str(command("deposit", study, "--without", "fn").exception)
    empty = write_study(tmp_path / "empty")
    assert "another study" in str(command("deposit", empty, "--out", deposited).exception)
    assert "nothing to deposit" in str(command("deposit", empty).exception) and not (empty / "deposit").exists()


def test_forgetting_someone_deletes_it(study, deposited, tmp_path):
    copy = shutil.copytree(study, tmp_path / "study")
    assert command("forget", copy, "p0001", "--yes").exit_code == 0
    assert not [path for path in copy.glob("deposit/**/*") if path.is_file()]


def test_a_typed_word_is_replaced_and_the_primary_outcome_cannot_be_left_out(tmp_path):
    with open_site(write_study(tmp_path, conditions=[FULL])) as site:
        visitor = site.started()
        for word in ("zebedee", "oven"):
            assert not visitor.act("volunteer_word", word=word, label=0)["refused"]
        visitor.finish()
        workspace = site.workspace
        groups = folder_contents(workspace, site.clock.now)
        selection = select_answers([workspace.study], groups, DepositOptions(), "final_accuracy")
        tables = publishable(groups[0], DepositOptions(), selection, Masker.of(workspace.store)).tables
        assert tables["actions"]["item"].tolist() == ["[typed-word-1]", "oven"]
        with pytest.raises(UserError, match="include comments by name"):
            select_answers([workspace.study], groups, DepositOptions(), "survey_comments")


@pytest.mark.parametrize(
    ("outcome", "options", "published"),
    [
        ("accuracy", {}, "hard"),
        ("accuracy", {"free_text": True, "demographics": True}, "hard note nationality"),
        ("survey_fun", {}, "hard fun"),
        ("survey_pair", {}, "hard part0 part2"),
        ("accuracy", {"include": ["remark", "nationality", "pair"]}, "hard remark nationality part0 part2"),
        ("accuracy", {"include": ["last"], "without": ["q7", "hard"]}, "age fun"),
    ],
)
def test_an_answer_about_the_person_is_published_only_if_it_is_analysed_or_named(study, outcome, options, published):
    with open_workspace(study) as workspace:
        groups = folder_contents(workspace, 0)
        rated = workspace.study.model_copy(update={"questionnaires": (Questionnaire(**RATING),)})
        selection = select_answers([workspace.study, rated], groups, DepositOptions(**options), outcome)
    assert (selection.questions | selection.demographics) - {"label"} == set(published.split())


def test_the_codebook_explains_the_results_of_checks(tmp_path):
    check = {"name": "pick", "type": "choice", "question": "Pick b.", "options": ["a", "b"], "expect": "b"}
    pages = {
        "comprehension_attempts": 2,
        "comprehension": [{"question": "Which?", "options": ["a", "b"], "answer": "a"}],
    }
    changes = {"task": {"minutes": 0.2}, "recruitment": {"per_condition": 1}, "conditions": [FULL], "pages": pages}
    folder = simulated(write_study(tmp_path, questionnaires=[{"name": "last", "questions": [check]}], **changes))
    with open_workspace(folder) as workspace:
        entries = codebook(folder_contents(workspace, 0), read_tables(folder / "tables"))
    assert {"failed_comprehension", "failed_attention_checks"} <= set(entries["column"]) and all(entries["meaning"])


def test_after_an_edit_each_design_has_its_own_pages_and_one_person_is_enough(tmp_path):
    folder = write_study(tmp_path / "study", conditions=[FULL], task={"minutes": 0.2}, pages={"survey": []})
    for worker, minutes in (("ann", 0.3), ("bob", 0.4)):
        with open_site(folder) as site:
            site.started(worker).finish()
        edit_study(folder, "task.minutes", minutes)
    with open_study(folder) as opened:
        made = opened.deposit()
    assert [load_study(made.out / name).task.minutes for name in ("design/earlier-1", "design")] == [0.2, 0.3]
    assert "0.2 minutes" in (made.out / "pages/earlier-1/02-instructions.html").read_text()
    assert made.participants == 2 and any("under 2 designs" in text for text in made.warnings)
    done = run_check(made.out)
    assert done.returncode == 0 and "no confirmatory result" in done.stdout


@pytest.mark.parametrize(
    "outcome",
    [
        *("agreement", "over_reliance", "under_reliance", "switch_rate", "request_rate", "confidence"),
        *("seconds_per_item", "survey_hard", "survey_fun"),
    ],
)
def test_r_computes_each_outcome_of_labelling(study, outcome):
    assert checked(study, primary_outcome=outcome)["p"].notna().any()


def test_r_computes_each_outcome_of_teaching_in_blocks(tmp_path):
    changes = {"task": {"minutes": 0.5}, "recruitment": {"per_condition": 1}, "questionnaires": [RATING]}
    folder = simulated(write_study(tmp_path, "crossover", **changes))
    for outcome in (
        "final_accuracy",
        "mean_accuracy",
        "label_accuracy",
        "seconds_per_item",
        "survey_strain",
        "survey_pair",
    ):
        assert checked(folder, primary_outcome=outcome)["p"].notna().any(), outcome


def test_r_computes_each_outcome_of_reading(tmp_path):
    folder = readers.write_study(tmp_path)
    edit_study(folder, "conditions", [{"name": "a"}, {"name": "b"}])
    edit_study(folder, "recruitment.per_condition", 3)
    for outcome in ("words_read", "label_accuracy", "confidence"):
        assert (
            checked(folder if (folder / "tables").exists() else simulated(folder), primary_outcome=outcome)["p"]
            .notna()
            .any()
        )


@pytest.fixture
def with_two_labels(tmp_path):
    """One person has labelled four items, and answered a questionnaire whose question is called `label` too."""
    asked = {"name": "last", "questions": [{"name": "label", "type": "text", "question": "What do you call yourself?"}]}
    with open_site(write_labelling(tmp_path, questionnaires=[asked])) as site:
        person = site.started("A1B2C3D4E5F6G7")
        Labeller(person).finish()
        person.reload()
        person.press("survey", survey_label="A1B2C3D4E5F6G7, zeb@mail.example")
        [contents] = folder_contents(site.workspace, site.clock.now)
    return contents


def test_a_typed_answer_is_masked_though_its_question_has_the_name_of_the_tasks(with_two_labels):
    *labels, typed = with_two_labels.tables["answers"].sort_values("position")["answer"]
    assert labels == ["pos-key", "neg-key"] * 2
    assert typed.startswith("[worker-id], ") and "zeb@" not in typed


def test_the_tasks_answers_are_published_though_a_withheld_question_has_their_name(with_two_labels):
    options = DepositOptions()
    selection = select_answers([with_two_labels.design.study], [with_two_labels], options, "")
    published = publishable(with_two_labels, options, selection, Masker({}))
    assert published.tables["answers"]["answer"].tolist() == ["pos-key", "neg-key"] * 2
