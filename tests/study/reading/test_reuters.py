import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.reading.corpus import Article, Split, read_reuters

SGML = """<!DOCTYPE lewis SYSTEM "lewis.dtd">
<REUTERS TOPICS="YES" LEWISSPLIT="TEST" OLDID="1" NEWID="10">
<TOPICS><D>corn</D><D>grain</D></TOPICS><PLACES><D>usa</D></PLACES>
<TEXT>&#2;<TITLE>CORN &lt;UP></TITLE><DATELINE>HERE</DATELINE><BODY>Caf\xe9 &amp; corn.
&#3;</BODY></TEXT></REUTERS>
<REUTERS TOPICS="NO" LEWISSPLIT="TRAIN" OLDID="2" NEWID="9">
<TOPICS></TOPICS><TEXT TYPE="UNPROC">&#2;Raw text</TEXT></REUTERS>
"""


def test_articles_have_plain_text_their_topics_and_the_modapte_split(tmp_path):
    (tmp_path / "reut2-000.sgm").write_text(SGML, encoding="latin-1")
    assert read_reuters(tmp_path) == [
        Article("9", "", "Raw text", frozenset(), Split.UNUSED),
        Article("10", "CORN <UP>", "Café & corn.", frozenset({"corn", "grain"}), Split.TEST),
    ]


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "reut2-000.sgm").write_text(SGML[:-20], encoding="latin-1")
    with pytest.raises(UserError, match="cut short"):
        read_reuters(tmp_path)
