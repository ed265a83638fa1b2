"""Pages in another language, and with replaced strings, through the real routes."""

import html
import re

from crowdtrial.config.catalogues import translations
from crowdtrial.study.simulation.browser import code_on
from devtools.studies import write_study
from tests.support.site import FULL, open_site

CONDITIONS = [FULL | {"coaching": True}]


def latin_words(page):
    """In the text and in the attributes that are read out or shown."""
    text = re.sub(r'<(script|kbd).*?</\1>|(?<=id="code">)[^<]*', " ", page.text, flags=re.S)
    labels = re.findall(r'(?:aria-label|placeholder|data-heading)="([^"]*)"', text)
    return set(re.findall(r"[A-Za-z]{2,}", html.unescape(" ".join([re.sub(r"<[^>]*>", " ", text), *labels]))))


def test_no_english_is_left_on_the_way_through_a_chinese_study(tmp_path):
    own = {
        "consent": "同意",
        "contact": "联系",
        "content_warning": "注意",
        "survey": [{"name": "a", "question": "问题"}],
    }
    classes = {"cooking": "烹饪", "travel": "旅行"}
    settings = {"title": "标题", "description": "描述", "corpus": {"classes": classes}, "conditions": CONDITIONS}
    pay = {"score_bonus_cents": 50, "best_bonus_cents": 100}
    with open_site(write_study(tmp_path, pages={"language": "zh", **own}, payment=pay, **settings)) as site:
        ann = site.join()
        pages = [ann.page, ann.press("consent").page, ann.press("start").page]
        assert list(ann.act("volunteer_word", word="x" * 41, label=0)["refused"].values()) == [
            translations("zh")["Type one word of at most {most} characters."].format(most=40)
        ]
        ann.act("label_doc", position=0, label=0)
        pages += [ann.finish().page, ann.press("survey").page]
        assert code_on(ann.page) == ann.row.code
        pages += [site.join("bo").press("decline").page, site.join("{id}").page]
        pages += [site.browser.request("GET", path) for path in ("/", "/t/unknown")]
    for page in pages:
        assert '<html lang="zh" dir="ltr">' in page.text
        assert latin_words(page) <= {"JavaScript", "Cookie", "Safari", "Chrome", "Edge", "Firefox"}


def test_someone_keeps_the_language_that_they_consented_in(tmp_path):
    with open_site(write_study(tmp_path, pages={"language": "ar"})) as site:
        url = site.started().url
    with open_site(write_study(tmp_path, pages={"language": "de"}), site.clock) as site:
        assert '<html lang="ar" dir="rtl">' in site.browser.request("GET", url).text
        action = {"id": "a", "name": "submit", "seconds": 0, "data": {"round": 9}}
        refused = site.browser.sync(url, actions=[action])["refused"]
        assert refused == {"a": translations("ar")["That round has not been shown."]}
        assert "Etwa 5 Minuten" in site.join("bo").page.text


def test_a_replacement_stays_text(tmp_path):
    markup = '"></script><i>x</i>'
    keys = ("Before you start", "Steps", "Saved", "Thank you for taking part.", "You can close this page.")
    replaced = dict.fromkeys(keys, markup) | {"Your words for {topic}": markup + "{topic}"}
    with open_site(write_study(tmp_path, conditions=CONDITIONS, pages={"strings": replaced, "survey": []})) as site:
        ann = site.join()
        pages = [ann.page, ann.press("consent").press("start").page]
        ann.act("label_doc", position=0, label=0)
        pages += [ann.finish().page, site.join("bo").press("decline").page]
    for page in pages:
        assert "<i>" not in page.text
        assert markup in html.unescape(page.text)
