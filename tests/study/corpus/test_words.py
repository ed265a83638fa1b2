# ruff: noqa: RUF001
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtrial.study.corpus.checks import mangled_words, unnamed_classes
from crowdtrial.study.corpus.words import word_rules
from crowdtrial.study.teaching.learning.features import Tokeniser
from tests.support.corpora import preset_study

SENTENCES = [
    ("hi", "बच्चे नदी में तैरते हैं।", "बच्चे नदी में तैरते हैं"),
    ("th", "น้องดื่มน้ำเย็น", "น้อง ดื่ม น้ำ เย็น"),
    ("zh-Hans", "我们喜欢音乐。", "我们 喜欢 音乐"),
    ("ja", "猫はｿﾌｧで寝る。", "猫 は ソファ で 寝る"),
    ("ar", "كَتَبَ الْوَلَدُ رِسَـالَةً", "كتب الولد رسالة"),
    ("fa", "كتاب\u200cها را مي\u200cخوانم", "کتاب\u200cها را می\u200cخوانم"),
    ("en", "We <3 tea -> cups 😍❤️ &amp; it’s hot<br />Don't #Spill", "we <3 tea cups 😍 ❤ it's hot don't spill"),
]


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        *SENTENCES,
        ("de", "Gro\u00adße A\u0308pfel.Süß", "große äpfel süß"),
        ("tr", "IRMAK İzmir", "ırmak izmir"),
        ("fr", "L’homme qu'on voit", "l homme qu on voit"),
        ("en", '&lt;a href="x.y"&gt;Link&lt;/a&gt; &amp;amp; R&D <!-- c -->', "link r d"),
        ("en", "p <30, q <3.5 and x <y or z> </3 :-( _so_ \ud83d 12 covid19", "p q and x y or z </3 :( so covid19"),
    ],
)
def test_words_of_a_language(language, text, words):
    assert word_rules(language).split(text) == words.split()


@pytest.mark.parametrize(
    ("language", "text", "shown"),
    [
        ("zh", "他说：「喜欢音乐。」", ["他", "说：", "「喜欢", "音乐。」"]),
        ("de", "Die E-Mail-Größe – „süß“ &amp; 4,5%<br>gut", ["Die", "E-Mail-Größe", "–", "„süß“", "&", "4,5%", "gut"]),
        (None, "我们喜欢 a<br>b", ["我们喜欢", "a<br>b"]),
    ],
)
def test_a_reader_gets_each_word_with_its_punctuation(language, text, shown):
    assert word_rules(language).shown(text) == shown


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_characters="<&", exclude_categories=["Cs"])))
def test_a_reader_misses_nothing_and_no_word_has_a_space(text):
    rules = word_rules("en")
    assert "".join(rules.shown(text)) == "".join(text.split())
    assert not any(" " in word for word in rules.split(text))


@pytest.mark.parametrize(
    ("language", "text", "kept"),
    [
        ("en", "this is not the best computer", "not best computer"),
        ("de-AT", "die Suppe ist mit dem Öl nicht gut", "suppe öl nicht gut"),
        ("zh", "我 不 喜欢 的", "不 喜欢"),
        ("sv", "det är inte bra och ej dåligt", "inte bra ej dåligt"),
        ("yo", "kò sí", "kò sí"),
    ],
)
def test_stop_words_spare_denial_and_judgement(language, text, kept):
    assert Tokeniser(language)(text) == kept.split()


def test_a_study_can_choose_its_stop_words():
    assert Tokeniser("de", ("Suppe",))("die Suppe") == ["die"]
    assert len({terms.identity for terms in (Tokeniser(), Tokeniser("de"), Tokeniser("de", ()), Tokeniser("en"))}) == 4


@pytest.mark.parametrize(("language", "text", "_"), SENTENCES)
def test_mangled_texts_are_a_problem_that_suggests_their_language(language, text, _):
    (problem,) = mangled_words([text] * 3)
    assert f'"{language[:2]}"' in problem


@pytest.mark.parametrize("preset", ["practice", "science", "movies"])
def test_the_presets_are_not_mangled(preset):
    assert not list(mangled_words([document.text for document in preset_study(preset)[1].pool]))


def test_whole_words_and_a_stray_foreign_one_are_no_problem():
    assert not list(mangled_words(["Süße A\u0308pfel", "Хороший день", "كتب الولد رسالة"] * 10 + ["北京 😍"]))
    assert not list(mangled_words(["बच्चे नदी में"], letters_only=False))


def test_classes_that_are_bare_numbers():
    assert "0, -1, 2.5." in next(unnamed_classes(["0", "-1", "2.5", "Good"]))
    assert not list(unnamed_classes(["1 star", "2 stars"]))
