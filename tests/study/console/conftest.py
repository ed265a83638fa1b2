import pytest

from crowdtrial.study.console.access import PASSWORD_VARIABLE
from tests.support.console import PASSWORD


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
