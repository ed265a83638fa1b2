"""Which settings count as changed."""

from crowdtrial.config.differences import differences


def test_a_renamed_table_lists_only_the_settings_that_it_has():
    before, after = ({"questions": [{"name": name, "tie": True, "rows": [], "question": ""}]} for name in "ab")
    assert [each.setting for each in differences(before, after)] == ["questions", "questions.a.tie", "questions.b.tie"]


def test_emptying_a_setting_that_had_its_default_is_a_change():
    before = {"stop_words": None, "conditions": [{"name": "a", "task": {}}]}
    after = {"stop_words": [], "conditions": [{"name": "a", "task": {"items": []}}]}
    assert [each.setting for each in differences(before, after)] == ["stop_words", "conditions.a.task.items"]


def test_an_emptied_list_does_not_read_as_a_return_to_the_default():
    [change] = differences({"exclude_automation": ["no_script"]}, {"exclude_automation": []})
    assert (change.before, change.after) == ('["no_script"]', "empty")
