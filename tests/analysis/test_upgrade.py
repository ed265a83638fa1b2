"""Older and hand-made tables open in the shape of today's export."""

import shutil

import pandas as pd
import pytest

from crowdtrial.analysis import read_tables, screen, tables_from
from crowdtrial.analysis.load import read_raw_tables
from crowdtrial.config.errors import UserError
from tests.study.store.test_released import RELEASED
from tests.support.commands import command_json
from tests.support.tables import made_up, write_folder

FRAMES = made_up(people=2)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_released_tables_open_as_todays_export_of_the_same_study_does(tmp_path, release):
    folder = shutil.copytree(RELEASED / release, tmp_path / "study")
    command_json("export", folder, "--out", tmp_path / "now")
    then, now = read_tables(folder / "tables"), read_tables(tmp_path / "now")

    assert "trials" in now.sources and then.has_sequences == now.has_sequences == (release == "0.2.0")
    for stem in ("actions", "accuracy", "rounds", "events"):
        pd.testing.assert_frame_equal(then[stem], now[stem][then[stem].columns], check_index_type=False)
    columns = ["participant", "block", "condition", "status", "practice", "duration"]
    assert then["trials"][columns].values.tolist() == now["trials"][columns].values.tolist()
    verdicts = ["participant", "excluded", "reason", "wrong"]
    pd.testing.assert_frame_equal(screen(then)[verdicts], screen(now)[verdicts])


def test_three_hand_made_tables_get_trials_blocks_a_kind_and_a_format(tmp_path):
    raw = read_raw_tables(write_folder(tmp_path, FRAMES))

    assert raw.info == {"format": 3, "kind": "teaching"}
    assert raw.frames["trials"].values.tolist()[0] == ["p001", "1", "passive", "complete"]
    assert all(set(raw.frames[stem]["block"]) == {"1"} for stem in ("trials", "actions", "accuracy"))


def test_listing_one_trial_each_changes_nothing():
    trials = FRAMES["participants"][["participant", "condition"]].assign(block=1)
    listed = tables_from(FRAMES | {"trials": trials})

    assert not listed.has_sequences
    pd.testing.assert_frame_equal(screen(listed), screen(tables_from(FRAMES)))


def test_blocks_without_a_list_of_trials_are_warned_of():
    tables = tables_from(FRAMES | {"actions": FRAMES["actions"].assign(block=2)})

    assert set(tables["actions"]["block"]) == {1} and "list them in trials.csv" in tables.warnings[0]


def test_a_users_own_trials_file_is_passed_over_unless_the_folder_is_an_export():
    frames = FRAMES | {"trials": pd.DataFrame({"note": ["mine"]})}

    assert "The file was not used" in tables_from(frames).warnings[0]
    with pytest.raises(UserError, match="trials has no column participant"):
        tables_from(frames, {"format": 3})
