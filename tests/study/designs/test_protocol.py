import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.study.designs.protocol import check_settings, freeze
from tests.support.recruiting import edit_study, write_study


def test_a_setting_that_did_not_exist_at_the_launch_may_have_only_its_default(tmp_path):
    frozen = freeze(load_study(write_study(tmp_path)), "corpus", 0)
    del frozen["design"]["task.mask_emails"]
    check_settings(frozen, load_study(tmp_path))
    edit_study(tmp_path, "task.mask_emails", False)
    with pytest.raises(UserError, match=r"task\.mask_emails was true and is now false"):
        check_settings(frozen, load_study(tmp_path))


def test_a_setting_that_has_gone_is_a_change(tmp_path):
    frozen = freeze(load_study(write_study(tmp_path)), "corpus", 0)
    frozen["design"]["task.colour"] = "red"
    with pytest.raises(UserError, match="was red and is now not set"):
        check_settings(frozen, load_study(tmp_path))
