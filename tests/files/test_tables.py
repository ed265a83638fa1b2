import csv
import os
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtrial.config.errors import UserError
from crowdtrial.files import grids
from crowdtrial.files import tables as files
from crowdtrial.files.tables import csv_text, read_table_file, write_csv
from tests.support.needs import shared

CLEAN = [{"word": "null", "label": "NA"}, {"word": "a, b", "label": "007"}]


@pytest.fixture
def read(tmp_path):
    def read(content, required=("word", "label"), name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table_file(path, required, **options)

    return read


def workbook(path, **worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in worksheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('word,label\nnull,NA\n"a, b",007\n', [2, 3]),
        ('\ufeffword,label\r\nnull,NA\r\n"a, b",007', [2, 3]),
        ('word,label\rnull,NA\r"a, b",007\r', [2, 3]),
        ("Word ; LABEL\nnull ;NA\na, b;007\n", [2, 3]),
        ("word\tlabel\nnull\tNA\na, b\t007\n", [2, 3]),
        ("word|label\nnull|NA\na, b|007\n", [2, 3]),
        ("sep=:\nword:label\nnull:NA\na, b:007\n", [2, 3]),
        ('label, word\nNA, null\n007, "a, b"\n', [2, 3]),
        ('"Pilot" study, day 1\n\nword,label\n,\nnull,NA\n\n"a, b",007\n , \n', [5, 7]),
        (',word,label,,\n0,null,NA,,a note\n1,"a, b",007,,,,\n', [2, 3]),
        ('word,label\nnull,NA\n\ufeffword,label\n"a, b",007\n', [2, 4]),
        ('word,label,Label\nnull,NA,NA\n"a, b",,007\n', [2, 3]),
    ],
)
def test_forms_of_one_table(read, content, rows):
    sheet = read(content)
    assert sheet.to_dict("records") == CLEAN
    assert sheet.index.tolist() == rows


def test_a_header_alone_gives_no_rows(read):
    sheet = read("word,label\n")
    assert (sheet.shape, list(sheet)) == ((0, 2), ["word", "label"])


def test_a_text_that_looks_like_a_header_under_another_separator(read):
    assert read("id;text\n1;my, text, here\n", ["text"])["text"].tolist() == ["my, text, here"]


def test_aliases_give_way_to_the_column_of_that_name(read):
    aliases = {"label": ["Class Name"]}
    assert read("word,class-name\na,b\n", aliases=aliases)["label"].tolist() == ["b"]
    assert read("word,class name,label\na,b,c\n", aliases=aliases)["label"].tolist() == ["c"]


def test_two_bare_quotes_swallow_no_rows(read):
    sheet = read('word\tlabel\n"open\ta\nlost\tb\nshut"\tc\n', name="t.tsv")
    assert sheet["label"].tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("padding", ["", ",,"])
def test_a_row_wrapped_in_quotes_is_a_row(read, padding):
    sheet = read(f'word,label,n\n"""a, b"",x,1"{padding}\n"one, two"\n')
    assert sheet.to_numpy().tolist() == [["a, b", "x", "1"], ["one, two", "", ""]]
    with pytest.raises(UserError, match="row 2: the whole row is in one cell"):
        read(f'word,label,n\n"""a"" b,x,1"{padding}\n')


@pytest.mark.parametrize("totals", ["Total,,3", "TOTAL: 2,,", ',Grand total,"$1,200.50"', "Average,,=AVERAGE(C2:C3)"])
def test_totals_are_skipped_aloud(read, caplog, totals):
    content = f"word,label,n\ntotal,x,1\nb,y,2\n{totals}\n"
    assert read(content)["word"].tolist() == ["total", "b"]
    assert "skipped row 4 (totals)" in caplog.text
    assert len(read(content, free_text=True)) == 3


@pytest.mark.parametrize("last", ["average,3,1", "mean,3,1", "average,3,", "total,3,1"])
def test_an_answer_that_reads_like_a_caption_is_a_record(read, last):
    assert len(read(f"word,label,n\ngood,1,1\naverage,2,1\ntotal,2,2\n{last}\n")) == 4


def test_records_above_the_header_are_skipped_aloud(read, caplog):
    assert len(read("Pilot,day 1\na,x,1\nword,label,n\nz,y,2\n")) == 1
    assert "skipped row 2 (above the header)" in caplog.text


def test_tab_separated_text_with_bare_quotes(read):
    sheet = read('word\tlabel\n"Great" film\tpos\n"unclosed\tneg\nfine\tpos\n', name="t.tsv")
    assert sheet["word"].tolist() == ['"Great" film', '"unclosed', "fine"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "no header row with the columns word, label"),
        ("word,lable\n1,2\n", "no column label .* named 'lable'"),
        ('word,label\n"two\nlines",x\na,b,c\n', "row 3: more cells"),
        ('word,label\na,b\n"open,c\nd,e\n', "row 3: a cell opens a quote"),
        ('word,label\n"open,c\n"d",e\n', "row 2: a cell opens a quote"),
        ('word\tlabel\n"two\nlines"\tx\n"bare" quote\ty\n', "row 3: a cell opens a quote"),
        ("word,label,label\na,b,c\n", "two columns for 'label'"),
        ("word,label\ncafé,x\n".encode("cp1252"), "not UTF-8 text"),
        ("word,label\n".encode("utf-16"), "not UTF-8 text"),
        ("word,label\n".encode("utf-16-le"), "not UTF-8 text"),
        pytest.param("word,label" + ",x" * 3000, "limit of 2,000 columns", id="wide"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(read, content, message):
    with pytest.raises(UserError, match=rf"t\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(grids, "MAX_BYTES"), (grids, "MAX_LINE_CHARACTERS"), (grids, "MAX_LINES"), (files, "MAX_CELLS")],
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(UserError, match="over the limit of"):
        read("word,label\n" + "a,b\n" * 30 + "long" * 10)


def test_files_that_cannot_be_read(tmp_path, read):
    for path in (tmp_path, tmp_path / "absent.csv", tmp_path / "absent.xlsx"):
        with pytest.raises(UserError, match="Cannot read"):
            read_table_file(path, ["word"])
    with pytest.raises(UserError, match=r"Save it as \.xlsx"):
        read("", name="t.xls")
    with pytest.raises(UserError, match="no workbook"):
        read("word,label\n", name="t.xlsx")


def test_a_workbook_gives_the_text_of_its_cells(tmp_path):
    values = ["null", 7, 3.0, 0.25, True, datetime(2024, 1, 31, 14, 30), "a_x000D_\nb"]
    rows = [["Title"], [], [None, "Word", "Label"], *([None, value, "x", "a note"] for value in values)]
    path = workbook(tmp_path / "t.XLSX", notes=[["About"]], hidden=[["word", "label"]], data=rows)
    sheet = read_table_file(path, ["word", "label"])
    assert sheet["word"].tolist() == ["null", "7", "3", "0.25", "true", "2024-01-31 14:30:00", "a\nb"]
    assert (list(sheet), sheet.index[0]) == (["word", "label"], 4)


def test_two_worksheets_with_the_table_are_refused(tmp_path):
    path = workbook(tmp_path / "t.xlsx", train=[["word"], ["a"]], test=[["word"], ["b"]])
    with pytest.raises(UserError, match="two worksheets, 'train' and 'test'"):
        read_table_file(path, ["word"])


def test_a_workbook_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    path = workbook(tmp_path / "t.xlsx", data=[["word"]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", " " * 2_000_000)
    monkeypatch.setattr(grids, "MAX_WORKBOOK_BYTES", 10**6)
    with pytest.raises(UserError, match="limit of 1 MB"):
        read_table_file(path, ["word"])


def test_a_damaged_workbook_never_crashes(tmp_path):
    whole = workbook(tmp_path / "t.xlsx", data=[["word"], ["a"]]).read_bytes()
    refused = 0
    for position in range(0, len(whole), 61):
        (tmp_path / "t.xlsx").write_bytes(whole[:position] + b"\xff\x00" + whole[position + 2 :])
        try:
            assert read_table_file(tmp_path / "t.xlsx", ["word"])["word"].tolist() == ["a"]
        except UserError:
            refused += 1
    assert refused > 10


def test_real_exports_agree_with_the_csv_module():
    for path in shared("data/exports").glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        expected = [[c.strip().replace("\r\n", "\n") for c in row] + [""] * (len(header) - len(row)) for row in rows]
        assert read_table_file(path, [files.column_key(header[0])]).to_numpy().tolist() == expected


def test_written_text_is_never_a_formula_and_numbers_stay_numbers():
    frame = pd.DataFrame(
        {
            "=word": ["=sum(A1)", "-x"],
            "number": [-1.5, np.nan],
            "count": pd.array([3, None], dtype="Int64"),
            "mixed": pd.Series([4, None], dtype=object),
            "flag": [True, False],
            "kind": pd.Categorical(["@a", "b\rc"]),
        }
    )
    assert csv_text(frame) == (
        "'=word,number,count,mixed,flag,kind\n'=sum(A1),-1.5,3,4,true,'@a\n'-x,,,,false,\"b\nc\"\n"
    )
    assert frame.iloc[0, 0] == "=sum(A1)"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("a=+-@'\",;|\t\n é\0").map(str.strip), max_size=8))
def test_what_is_written_is_read_back(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_csv(pd.DataFrame({"word": words, "label": "x"}), path)
    assert read_table_file(path, ["word", "label"])["word"].tolist() == words


def test_a_file_that_cannot_be_written(tmp_path):
    with pytest.raises(UserError, match="Cannot write"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "absent" / "t.csv")


def test_a_reader_of_the_old_table_keeps_it_whole(tmp_path):
    path = tmp_path / "t.csv"
    write_csv(pd.DataFrame({"a": [1]}), path)

    with path.open() as old:
        write_csv(pd.DataFrame({"b": [2]}), path)
        assert (old.read(), path.read_text()) == ("a\n1\n", "b\n2\n")
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_table_stays_private(tmp_path):
    for private in (True, False):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "t.csv", private=private)
        assert (tmp_path / "t.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("private", [False, True])
def test_a_link_stays_a_link(tmp_path, private):
    (tmp_path / "link.csv").symlink_to("t.csv")

    write_csv(pd.DataFrame({"a": [1]}), tmp_path / "link.csv", private=private)

    assert (tmp_path / "t.csv").read_text() == "a\n1\n"
    assert (tmp_path / "link.csv").is_symlink()


def test_a_table_goes_to_a_pipe_or_to_redirected_output(capfd):
    reader, writer = os.pipe()
    with os.fdopen(reader) as pipe:
        with os.fdopen(writer, "w"):
            write_csv(pd.DataFrame({"a": [1]}), Path(f"/dev/fd/{writer}"))
        assert pipe.read() == "a\n1\n"

    write_csv(pd.DataFrame({"b": [2]}), Path("/dev/stdout"))
    assert capfd.readouterr().out == "b\n2\n"
