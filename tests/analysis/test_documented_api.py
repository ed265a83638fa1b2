import re

import pytest

from devtools.studies import write_study
from tests.support.needs import ROOT
from tests.support.tables import made_up, write_folder


@pytest.mark.soak
def test_the_examples_of_the_manual_run(tmp_path, monkeypatch, capsys):
    write_folder(tmp_path / "tables", made_up())
    write_study(tmp_path / "mystudy", recruitment={"per_condition": 2})
    monkeypatch.chdir(tmp_path)

    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)), {})

    printed = capsys.readouterr().out
    assert "dualist is significantly higher than passive" in printed and "piloting" in printed
    assert (tmp_path / "report/report.html").is_file()
