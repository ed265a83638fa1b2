"""The catalogues against the source, and replacing their strings in a study file."""

import ast
import tomllib
from gettext import c2py

import pytest
from babel.messages.plurals import get_plural

from crowdtrial.config.catalogues import LOCALES, catalogue_for, english, key_of, read_catalogue, translations
from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study, parse_study
from crowdtrial.config.pages import Pages
from crowdtrial.config.phrases import PLACEHOLDER, phrase
from crowdtrial.config.upgrade import upgrade_record
from crowdtrial.config.wording import Wording, check_replacement
from crowdtrial.study.cli.serving import strings
from devtools.studies import write_study
from scripts.catalogues import extract, sources

TRANSLATED = ["ar", "de", "es", "zh"]


def test_the_english_catalogue_is_what_babel_finds_in_the_source():
    def listed(messages):
        return {message.id: sorted(message.locations) for message in messages if message.id}

    assert listed(english().values()) == listed(extract()), "run `python -m scripts.catalogues`"


def test_no_sentence_for_a_participant_is_a_bare_literal():
    told = ("RefusedAction", "BadArrival", "only_told", "WayBack")
    texts = {path: path.read_text() for path in sources() if path.suffix == ".py" and "standins" not in path.parts}
    calls = [
        (path, node)
        for path, text in texts.items()
        if any(name in text for name in told)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in told
    ]
    assert len(calls) > 30
    for path, call in calls:
        sentence = call.args[3 if call.func.id == "WayBack" else 0]
        assert not isinstance(sentence, ast.Constant | ast.JoinedStr), f"{path}:{call.lineno} needs `phrase`"


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalogue_is_complete_with_matching_placeholders_and_says_who_made_it(language):
    catalogue = read_catalogue(language)
    assert translations(language).keys() == english().keys() == {key_of(each) for each in catalogue if each.id}
    ours, cldr = c2py(catalogue.plural_expr), c2py(get_plural(language).plural_expr)
    assert len({(ours(n), cldr(n)) for n in range(1000)}) == len(set(map(cldr, range(1000)))) == catalogue.num_plurals
    for key, text in translations(language).items():
        check_replacement(key, text)
        usual = text if isinstance(text, str) else text["other"]
        assert sorted(PLACEHOLDER.findall(usual)) == sorted(PLACEHOLDER.findall(key))
        assert usual.count("**") == key.count("**")
    assert "Model-translated" in (LOCALES / f"{language}.po").read_text(encoding="utf-8")[:200]
    assert "model-translated" in Wording(language).caveat


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("en", {0: "{count} words", 1: "{count} word", 1.5: "{count} words"}),
        ("de", {0: "{count} Wörter", 1: "{count} Wort", 2: "{count} Wörter"}),
        ("es", {1: "{count} palabra", 1_000_000: "{count} palabras"}),
        ("zh", {1: "{count} 个词", 2: "{count} 个词"}),
        ("ar", {0: "لا كلمات", 1: "كلمة واحدة", 2: "كلمتان", 103: "{count} كلمات", 11: "{count} كلمة"}),
    ],
)
def test_plural_forms(language, forms):
    assert {count: Wording(language).form("{count} words", count, "{count} word") for count in forms} == forms


def test_a_tag_gets_its_language_only_in_the_same_script():
    tags = {"de-AT": "de", "DE": "de", "es-419": "es", "zh-CN": "zh", "zh-TW": None, "zh-Hant": None, "xyz": None}
    assert {tag: catalogue_for(tag) for tag in tags} == tags
    assert [Wording(tag).direction for tag in ("ar-EG", "he", "zh", "xyz")] == ["rtl", "rtl", "ltr", "ltr"]


def test_a_value_is_never_read_as_a_placeholder():
    said = phrase("Outside a rehearsal, a link here leads to {url}", url="http://127.0.0.1/{url}")
    assert Wording().say(said) == said == "Outside a rehearsal, a link here leads to http://127.0.0.1/{url}"


@pytest.mark.parametrize(
    ("replacements", "problem"),
    [
        ({"Start the tsak": "Go"}, "Did you mean 'Start the task'"),
        ({"Remove {word}": "Retirer"}, "lacks {word}"),
        ({"Remove {word}": "Retirer {mot}"}, "unknown placeholder. It can have {word}"),
        ({"Undo": "{0.x}"}, "It can have none"),
        ({"Undo": " "}, "needs some text"),
        ({"Undo": {"other": "Annuler"}}, "needs some text"),
        ({"{count} words": {"one": "un mot"}}, "must include other"),
        ({"{count} words": {"single": "un mot", "other": "mots"}}, "can be zero, one"),
    ],
)
def test_a_wrong_replacement_is_explained(tmp_path, replacements, problem):
    with pytest.raises(UserError, match=f"pages.strings: .*{problem}"):
        load_study(write_study(tmp_path, pages={"strings": replacements}))


def test_a_language_that_is_not_shipped_is_filled_in_from_the_list(tmp_path, capsys):
    folder = write_study(tmp_path, pages={"language": "pl", "strings": {"Undo": "Cofnij"}})
    assert load_study(folder).pages.wording.caveat.startswith(f"{len(english()) - 1} of {len(english())} strings")
    strings(folder, missing=True)
    listed = tomllib.loads(capsys.readouterr().out.replace('# "', '"'))["pages"]["strings"]
    assert listed.keys() == english().keys() - {"Undo"}
    assert list(listed["{count} words"]) == ["one", "few", "many", "other"]
    listed["{count} words"]["few"] = "{count} słowa"
    write_study(folder, pages={"language": "pl", "strings": listed | {"Undo": "Cofnij"}})
    wording = load_study(folder).pages.wording
    assert (wording.caveat, wording.form("{count} words", 22)) == ("", "{count} słowa")


def test_the_default_question_is_translated_and_ones_own_is_not(tmp_path):
    study = load_study(write_study(tmp_path, "reading", pages={"language": "zh"}))
    assert study.task.question == translations("zh")["Is this document about {topic}?"]
    assert parse_study(study.model_dump(mode="json")) == study
    write_study(tmp_path, "reading", pages={"language": "zh"}, task={"question": "About {topic}?"})
    assert load_study(tmp_path).task.question == "About {topic}?"


def test_a_stored_study_opens_after_a_string_was_reworded(tmp_path):
    stored = load_study(write_study(tmp_path)).model_dump(mode="json")
    stored["pages"]["strings"] = {"Undo": "Back", "A string that is gone": "Text"}
    assert parse_study(upgrade_record(stored)).pages.strings == {"Undo": "Back"}


def test_a_replacement_written_for_the_confirmation_code_applies_to_the_completion_code(tmp_path):
    study = load_study(write_study(tmp_path, pages={"strings": {"Your confirmation code": "Votre code"}}))
    assert study.pages.wording.say("Your completion code") == "Votre code"


def test_the_wording_is_part_of_what_is_consented_to():
    versions = {Pages(**own).consent_version for own in ({}, {"language": "de"}, {"strings": {"Pay": "Reward"}})}
    assert len(versions) == 3
