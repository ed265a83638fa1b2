"""Ratings, pairs, sets and spans through the real routes."""

import json
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.study import api
from crowdtrial.study.labelling.coverage import answers_by_unit
from crowdtrial.study.labelling.markable_words import markable_words
from crowdtrial.study.labelling.markdown import markdown_nodes
from crowdtrial.study.labelling.task import LabellingTask
from crowdtrial.study.new_study import study_text
from crowdtrial.study.recruitment.check import corpus_findings, refuse_if_unready
from crowdtrial.study.recruitment.check_summary import corpus_lines
from crowdtrial.study.task import runner_of
from crowdtrial.study.trials.lookup import peer_trials
from crowdtrial.study.workspace import open_workspace
from tests.support.items import BETTER, MARKED, RATED, SYSTEMS, TAGS, asked, outputs, write_items
from tests.support.labelling import Labeller, documents, text_of, write_labelling
from tests.support.site import open_site


@contextmanager
def trial(folder, *arguments, **settings):
    with open_site(write_items(folder, *arguments, **settings)) as site:
        yield site, Labeller(site.started())


def rows(table, *columns):
    return table[list(columns)].astype(str).to_numpy().tolist()


def shown_systems(person):
    """The test corpus lets a reader tell the systems by their texts."""
    words = [text_of(fields).split()[0] for fields in person.shown["outputs"]]
    return [system for word in words for system, (own, _) in SYSTEMS.items() if own == word]


def test_a_pair_is_logged_as_it_was_shown_and_no_name_reaches_the_browser(tmp_path):
    question = BETTER | {"gold_column": "score", "judge_columns": {"gpt": "best"}}
    questions = [question, RATED | {"each_output": True}, asked("why", "text", required=False)]
    with trial(tmp_path, questions, outputs(6)) as (site, ann):
        shown = []
        while not ann.reply["ended"]:
            shown.append(shown_systems(ann))
            assert text_of(ann.shown["fields"]) == f"Input {len(shown) - 1}"
            ann.do("label", answers={"better": ["A"], "good.1": ["4"], "good.2": ["0"], "why": [" "]})
        assert ann.visitor.trial.score == pytest.approx(sum(SYSTEMS[a][1] > SYSTEMS[b][1] for a, b in shown) / 6)
        tables = site.tables()
    assert not [word for word in (*SYSTEMS, "secret", "score") if word in ann.wire.replace("score_", "")]
    answers = tables["answers"]
    pairs = answers[answers.question == "better"]
    assert rows(pairs, "system_a", "system_b") == shown
    assert pairs.gold.tolist() == ["A" if SYSTEMS[a][1] > SYSTEMS[b][1] else "B" for a, b in shown]
    assert pairs.judge_gpt.tolist() == [{a: "A", b: "B"}.get("sys-best", "") for a, b in shown]
    rated = [row for a, b in shown for row in ([a, "5"], [b, "1"])]
    assert rows(answers[answers.question == "good"], "system", "answer") == rated
    assert set(answers.question) == {"better", "good"} and tables["actions"].empty
    assert list(tables["items"]) == ["item", "system", "length", "topic"] and len(tables["items"]) == 18


def test_an_attention_pair_is_right_on_whichever_side_it_is_shown(tmp_path):
    attention = [{"outputs": ["Choose me", "Not me"], "fields": {"input": "Any"}, "answer": "A"}]
    folder = write_items(tmp_path, [BETTER], outputs(1), task={"attention": attention})
    with open_site(folder) as site:
        sides = []
        for name in "abcdef":
            person = Labeller(site.started(name)).do("label", answers={"better": ["tie"]})
            sides.append("AB"[[text_of(each) for each in person.shown["outputs"]].index("Choose me")])
            person.do("label", answers={"better": [sides[-1]]})
        answers = site.tables()["answers"].query("item == 'attention-1'")
    assert set(sides) == {"A", "B"} and answers.gold.tolist() == sides
    assert set(answers.correct.astype(str).str.lower()) == {"true"}


def test_spans_count_in_the_file_s_text_and_come_marked_for_correction(tmp_path):
    text = " \r\n👩‍👩‍👧 Zoe\u0308 saw 𐐀b, 北京大学."
    words = markable_words(text, None)
    assert [text[start:end] for start, end in words] == ["👩‍👩‍👧", "Zoe\u0308", "saw", "𐐀b", "北京", "大学"]
    row = {"text": text, "truth": [["Zoe\u0308", "who"], ["北京大学", "where"]], "model": [[10, 11, "who"]]}
    (tmp_path / "c.jsonl").write_text(json.dumps(row))
    question = MARKED | {"gold_column": "truth", "suggestion_column": "model"}
    condition = {"suggestions": "after", "prefill": True, "feedback": True, "ask_confidence": True}
    with trial(tmp_path, [question], [{"text": "unused"}], condition, corpus={"path": "c.jsonl"}) as (site, ann):
        assert "".join(ann.shown["questions"]["names"]["pieces"]["text"]) == text
        assert ann.refusal("label", answers={"names": ["0-6-0"]}) and ann.refusal("label", answers={})
        ann.do("label", answers={"names": ["none"]}).do("rate", choice=0)
        assert ann.shown["help"] == {"answers": {"names": ["1-1-0"]}}
        ann.do("revise", answers={"names": ["1-1-0", "3-4-1"]}).do("rate", choice=3)
        assert ann.shown["feedback"] == {"gold": {"names": ["1-1-0", "4-5-1"]}, "right": ["names"]}
        ann.do("next")
        assert ann.visitor.trial.score == pytest.approx(2 / 3)
        tables = site.tables()
    [answer] = tables["answers"].to_dict("records")
    assert [(text[start:end], name) for start, end, name in json.loads(answer["answer"])] == [
        ("Zoe\u0308", "who"),
        ("𐐀b, 北京", "where"),
    ]
    assert (answer["first_answer"], answer["revised"], answer["confidence"]) == ("[]", True, 0.75)
    assert json.loads(tables["items"].word_offsets[0]) == [list(word) for word in words]


def test_options_can_differ_by_item_and_a_set_can_be_empty(tmp_path):
    corpus = [
        {"text": "Two?", "o1": "6", "o2": "None", "o3": "", "right": "None", "tags": "x; z"},
        {"text": "Three?", "o1": "a", "o2": "c", "o3": "b@example.org", "right": "C", "tags": "[]"},
    ]
    own = asked("label", "choice", option_columns=["o1", "o2", "o3"], gold_column="right")
    with trial(tmp_path, [own, TAGS | {"required": False, "gold_column": "tags"}], corpus) as (site, ann):
        assert ann.shown["questions"]["label"]["options"]["text"] == ["6", "None", ""]
        assert ann.refusal("label", answers={"label": ["2"]})
        ann.do("label", answers={"label": ["1"], "tags": ["2", "1"]})
        assert "b@example.org" not in ann.wire
        ann.do("label", answers={"label": ["0"]})
        assert ann.visitor.trial.score == pytest.approx((1 + 0.5 + 0 + 1) / 4)
        tables = site.tables()
    assert rows(tables["answers"], "answer", "gold") == [["B", "B"], ["y; z", "x; z"], ["A", "C"], ["[]", "[]"]]
    assert rows(tables["actions"], "label", "gold") == [["B", "B"], ["A", "C"]]


def test_a_rating_near_gold_is_right_and_earns_by_its_error(tmp_path):
    question = RATED | {"gold_column": "score"}
    with trial(tmp_path, [question], [{"text": "a", "score": "4"}] * 2, {"feedback": True}) as (_, ann):
        assert ann.do("label", answers={"good": ["4"]}).shown["feedback"]["right"] == ["good"]
        assert ann.do("next").do("label", answers={"good": ["1"]}).shown["feedback"]["right"] == []
        assert ann.do("next").visitor.trial.score == pytest.approx((0.75 + 0.5) / 2)


def test_a_label_that_a_page_of_0_2_0_left_unsent_is_stored(tmp_path):
    with open_site(write_labelling(tmp_path)) as site:
        ann = Labeller(site.started())
        assert not ann.send(ann.visitor.action("label", round=0, position=0, step=0, choice=1))["refused"]
        assert site.tables()["actions"].label.tolist() == ["neg-key"]


def test_markdown_keeps_html_links_and_images_as_text():
    source = (
        "# A\n\n<script>x</script> ![i](http://h/i.png) [l](javascript:x) <http://h>\n\n```\n<b>\n```\n\n|a|\n|-|\n|b|"
    )
    nodes = markdown_nodes(source)
    assert [node["tag"] for node in nodes] == ["h4", "p", "pre", "table"]
    assert nodes[1]["children"] == [{"text": source.split("\n\n")[1]}]
    assert text_of(nodes[2:]) == "<b>ab"


def test_highlights_are_shaded_by_their_weights(tmp_path):
    row = documents(1)[0] | {"spans": json.dumps([[0, 4, "Bad", -4], {"text": "is", "score": 1}, [13, 17, "Good"]])}
    with open_site(write_labelling(tmp_path, {"highlights": True}, [row])) as site:
        [field] = Labeller(site.started()).shown["fields"]
    assert [(node["label"], node.get("weight")) for node in field["nodes"] if "label" in node] == [
        (1, 1),
        (None, 0.25),
        (0, None),
    ]


def test_what_a_time_limit_left_unanswered_goes_to_the_next_person(tmp_path):
    task = {"items_per_person": 3, "raters": 1, "minutes": 1}
    with open_site(write_labelling(tmp_path, rows=documents(6), task=task, recruitment={"per_condition": 2})) as site:
        workspace, study = site.workspace, site.workspace.study
        met = []
        for name in ("ann", "bob"):
            person = Labeller(site.started(name))
            met.append(person.shown["text"])
            met.append(person.do("label", choice=0).shown["text"])
            person.do("label", choice=0).visitor.finish()
        with workspace.store.read() as session:
            peers = peer_trials(session, person.visitor.row.role, "only", 1, site.clock.now)
        lacking = runner_of(study).shortfall(study, study.sequences[0], lambda block: workspace.task, lambda _: peers)
        screens, _ = workspace.task.materials.deal(2, (), practice=False, answered=answers_by_unit(peers))
    assert (lacking.items, lacking.short, lacking.people) == (6, 2, 1)
    assert len({workspace.task.materials.item(screen).documents[0].text for screen in screens} - set(met)) == 2


def test_items_on_which_everyone_practises_leave_the_others_their_raters(tmp_path):
    task = {"items_per_person": 5, "raters": 2}
    settings = {"design": {"practice": {"sample": 5}}, "recruitment": {"per_condition": 4}}
    with open_site(write_labelling(tmp_path, rows=documents(15), task=task, **settings)) as site:
        assert "Kept for practice, and so answered in no scored block: 5 of the items" in corpus_lines(site.workspace)
        scored = Counter()
        for name in "abcd":
            visitor = site.started(name)
            Labeller(visitor).finish()
            scored.update(Labeller(visitor.reload() and visitor.press("start")).finish())
    assert Counter(scored.values()) == {2: 10}


def test_check_counts_by_item_where_practice_differs_from_person_to_person(tmp_path):
    settings = {"design": {"practice": {"items_per_person": 7}}, "recruitment": {"per_condition": 9}}
    write_labelling(tmp_path, rows=documents(30), task={"items_per_person": 10, "raters": 3}, **settings)
    with open_workspace(tmp_path) as workspace, pytest.raises(UserError, match="of 30 items would get too few raters"):
        refuse_if_unready(corpus_findings(workspace))


@pytest.mark.parametrize(
    ("questions", "settings", "message"),
    [
        ([BETTER], {"rows": [{"text": "a"}]}, "a preference is about a pair"),
        ([RATED, RATED], {}, "two questions or rows are named 'good'"),
        ([RATED | {"expect": 1}], {}, "see task.attention"),
        ([RATED | {"gold_column": "input"}], {}, "'input', at the document 'secret0/sys-best': 'Input 0' is none of"),
        ([RATED | {"gold_column": "nothing"}], {}, "no such column"),
        ([RATED], {"task": {"show": ["system", "text"]}}, "raters must not see"),
        ([BETTER], {"task": {"baseline": "sys-bets"}}, "Did you mean 'sys-best'"),
        ([BETTER | {"gold_column": "text"}], {}, "tells no preference"),
        ([BETTER], {"rows": outputs(2)[::3]}, "there are no pairs"),
        ([BETTER], {"rows": [outputs()[0] | {"system": "Sys-Best."}, *outputs()[1:]]}, "differ only in spelling"),
        ([BETTER], {"rows": outputs(1) * 2}, "share the id 'secret0/sys-best'"),
        ([BETTER], {"task": {"attention": [{"text": "x", "answer": "A"}]}}, "two outputs among pairs"),
        ([RATED], {"condition": {"suggestions": "before"}}, "needs task.suggestion_column"),
        ([RATED | {"conditions": ["other"]}], {}, "the condition 'other', and there is none"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tmp_path, questions, settings, message):
    with pytest.raises(UserError, match=message):
        LabellingTask(load_study(write_items(tmp_path, questions, **settings)), tmp_path)


@pytest.mark.parametrize("preset", ["pairs", "assisted"])
def test_init_says_that_a_table_has_only_its_header(tmp_path, preset):
    (tmp_path / "c.csv").write_text("item,system,input,text\n")
    with pytest.raises(UserError, match=r"c\.csv has no rows"):
        study_text(preset, tmp_path, name="own", corpus=tmp_path / "c.csv")


@pytest.mark.parametrize("preset", ["ratings", "pairs"])
def test_init_finds_the_usual_columns_and_numbers_inputs_that_have_no_id(tmp_path, preset):
    table = pd.DataFrame(outputs(4))[["input", "system", "text"]].set_axis(["Prompt", "Model", "Response"], axis=1)
    table.loc[0, "Response"] = ""
    table.to_csv(tmp_path / "c.csv", index=False)
    (tmp_path / "study.toml").write_text(study_text(preset, tmp_path, name="own", corpus=tmp_path / "c.csv"))
    with open_workspace(tmp_path) as workspace:
        lines = corpus_lines(workspace)
        assert workspace.task.materials.deck.ids == ["1", "2", "3", "4"]
        assert workspace.study.quotas == {"everyone": 9}
    assert "Empty outputs, which are shown as such: 1" in lines
    assert "3 raters for each of 12" in lines[-1] and "take 9 people" in lines[-1]


def test_simulated_workers_answer_every_type_by_the_stated_qualities(tmp_path):
    each = [RATED, TAGS, MARKED, asked("sure", "slider"), asked("count", "number", min=0), asked("why", "text")]
    questions = [BETTER, *(question | {"each_output": True} for question in each)]
    task = {"simulated_quality": {"sys-best": 0.9, "sys-worst": 0.1}, "raters": 2}
    folder = write_items(tmp_path, questions, outputs(6), task=task, recruitment={"per_condition": 6})
    with api.open_study(folder) as study:
        study.rehearse()
    answers = pd.read_csv(tmp_path / "tables/answers.csv")
    assert set(answers.question) == {question["name"] for question in questions}
    means = answers.query("question == 'good'").astype({"answer": float}).groupby("system").answer.mean()
    assert means["sys-best"] > means["sys-middle"] > means["sys-worst"]
    pairs = answers.query("question == 'better' and answer != 'tie'")
    assert pairs.system_a.where(pairs.answer == "A", pairs.system_b).value_counts().index[0] == "sys-best"
    assert "sys-best 0.9" in " ".join(json.loads(Path(tmp_path, "tables/study.json").read_text())["assumptions"])


def test_the_systems_column_is_not_shown_under_another_spelling(tmp_path):
    rows = [row | {"Model name": row["system"]} for row in outputs()]
    settings = {"task": {"show": ["model_name", "text"]}, "corpus": {"system_column": "Model name"}}
    with pytest.raises(UserError, match="raters must not see"):
        LabellingTask(load_study(write_items(tmp_path, [RATED], rows, **settings)), tmp_path)


@pytest.mark.parametrize(
    ("question", "task"),
    [
        (asked("pick", "choice", option_columns=["topic", "System"], each_output=True), {}),
        (RATED, {"explanation_column": "system"}),
    ],
)
def test_no_other_setting_shows_the_systems_column(tmp_path, question, task):
    with pytest.raises(UserError, match="raters must not see"):
        LabellingTask(load_study(write_items(tmp_path, [question], task=task | {"outputs": "one"})), tmp_path)


def test_a_workers_id_in_a_column_of_the_corpus_is_masked(tmp_path):
    written = [row | {"author": f"by A1B2C3D4E5F6G{at}"} for at, row in enumerate(outputs(1))]
    with open_site(write_items(tmp_path, [RATED], written)) as site:
        site.started("A1B2C3D4E5F6G0")
        items = site.tables()["items"]
    assert items.author.tolist() == ["by [worker-id]", "by A1B2C3D4E5F6G1", "by A1B2C3D4E5F6G2"]
