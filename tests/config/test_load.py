import re

import pytest
import tomlkit

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study, parse_study
from crowdtrial.config.plugins import task_part
from crowdtrial.config.presets import preset_names, preset_text
from crowdtrial.config.schema import tables_of

PRESETS = {name: preset_text(name) for name in preset_names()}
PRACTICE = PRESETS["practice"]


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "study.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_study(tmp_path)

    return load


@pytest.mark.parametrize("name", PRESETS)
def test_presets_load_the_same_as_windows_saves_them(load, name):
    assert load("\ufeff" + PRESETS[name].replace("\n", "\r\n")) == load(PRESETS[name])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("minutes = 3", "minuets = 3", "task.minuets is not a setting. Did you mean task.minutes?"),
        ("minutes = 3", "minutes = 3\nvideo = true", "task.video is not a setting. docs/limits.md says what"),
        ("[corpus]", '[corpus]\nimage_column = "photo"', "corpus.image_column is not a setting. docs/limits.md"),
        ("[payment]", "[payment]\nreward = 1", "Did you mean payment.reward_cents?"),
        ("minutes = 3", "Minutes = 3", "Did you mean task.minutes?"),
        ("minutes = 3", "", "task.minutes is missing"),
        ("minutes = 3", "minutes = 0", "task.minutes is 0: input should be greater than 0"),
        ("minutes = 3", "minutes = nan", "task.minutes is nan"),
        ("minutes = 3", "minutes = true", "task.minutes is true"),
        ("minutes = 3", 'minutes = "three"', "task.minutes is 'three'"),
        ("minutes = 3", "minutes = 2,5", "Write decimals with a point"),
        ("minutes = 3", "minutes = 3\nminutes = 4", "set twice"),
        ("minutes = 3", "minutes = 3\nseed = 4", "task.seed is not a setting. It belongs above the first table"),
        ("minutes = 3", "minutes = 3\nreward_cents = 4", "It belongs under [payment]"),
        ("minutes = 3", "minutes = 3\nlearner = 'x'", "It belongs under [[conditions]]"),
        ("minutes = 3", "minutes =\u00a03", "no-break space"),
        ('preset = "practice"', 'preset = "Science"', "Did you mean 'science'?"),
        ("[payment]", "[payments]", "Did you mean payment?"),
        ("[[conditions]]", "[[condition]]", "Did you mean conditions?"),
        ("[task]", "[[task]]", "task must be one table"),
        ('kind = "teaching"', 'kind = "teach"', "task.kind cannot be 'teach'. Did you mean 'teaching'?"),
        ('marketplace = "prolific"', 'marketplace = "Prolific"', "Did you mean 'prolific'?"),
        ('marketplace = "prolific"', "marketplace = mturk", 'Put text in "quotes"'),
        ("word_queries = true", "word_query = true", "conditions[3].word_query is not a setting. Did you mean con"),
        ("word_queries = true", "word_queries = True", "true and false in lower case"),
        ('name = "active-doc"', 'name = "Passive-Doc"', "two conditions are named 'passive-doc'"),
        ("reward_cents = 100", "reward_cents = 1.50", "Write whole cents"),
        ("reward_cents = 100", "reward_cents = 2.00", "Write whole cents"),
        ("reward_cents = 100", 'reward_cents = "2.00"', "Write whole cents"),
        ("reward_cents = 100", "reward_cents = true", "Write whole cents"),
        ('builtin = "practice"', 'path = "C:\\Users\\me"', "'single quotes'"),
        ('builtin = "practice"', 'path = "data\\new\\texts.csv"', "'single quotes'"),
        ('builtin = "practice"', "builtin = \u201cpractice\u201d", "curly quotes"),
        ('builtin = "practice"', 'encoding = "ansi-ish"', "corpus.encoding: 'ansi-ish' is no encoding"),
        ('builtin = "practice"', 'url = "https://example.org/c.zip"', "url needs sha256"),
        ('cooking = "Cooking"', 'sci.med = "Medicine"', 'Put a name with a dot in quotes: "sci.med"'),
        pytest.param("seed = 1", "seed = " + "9" * 5000, "not valid TOML", id="long number"),
        pytest.param("seed = 1", "seed = " + "[" * 100_000, "nests too deeply", id="nested list"),
        pytest.param("seed = 1", "seed" + ".a" * 400_000 + " = 1", "nests too deeply", id="nested key"),
        pytest.param("seed = 1", "#" * 1_000_000, "limit of 1 MB", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(load, old, new, message):
    assert old in PRACTICE
    with pytest.raises(UserError, match=rf"study\.toml.*{re.escape(message)}") as caught:
        load(PRACTICE.replace(old, new))
    assert "\n" not in str(caught.value)


def test_files_that_are_no_study_file(load, tmp_path):
    with pytest.raises(UserError, match="crowdtrial init"):
        load_study(tmp_path)
    with pytest.raises(UserError, match="not UTF-8"):
        load(PRACTICE.encode("utf-16"))
    with pytest.raises(UserError, match="name is missing"):
        load("")
    with pytest.raises(UserError, match="Give its folder"):
        load_study(tmp_path / "study.toml")


def every_setting():
    for kind, preset in (("teaching", "practice"), ("reading", "reading")):
        whole = parse_study(tomlkit.parse(PRESETS[preset]).unwrap()).model_dump(mode="json", exclude_none=True)
        for path, model in tables_of(task_part(kind, "settings")):
            table = whole
            for name in path:
                table = table.get(name, {})
                table = next(iter(table), {}) if isinstance(table, list) else table
            if table:
                yield from ((whole, table, name) for name in model.model_fields)


def test_every_misspelt_key_gets_its_own_name_back():
    for whole, table, name in every_setting():
        table[name + "x"] = 1
        with pytest.raises(UserError, match=rf"{name}x is not a setting\. Did you mean (\w+\.)*{name}\?"):
            parse_study(whole)
        del table[name + "x"]


def test_no_value_of_any_type_crashes_the_loader():
    refused = 0
    for whole, table, name in every_setting():
        before = dict(table)
        for value in ("", "\0", -1, 10**30, 0.5, True, [], [[1]], [{"a": 1}], {"a": {"b": 1}}):
            table[name] = value
            try:
                parse_study(whole)
            except UserError:
                refused += 1
        table.clear()
        table.update(before)
    assert refused > 500
