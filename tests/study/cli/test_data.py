import boto3
from moto.server import ThreadedMotoServer

from devtools.studies import write_study
from tests.support.commands import command, command_json
from tests.support.site import FULL, open_site


def test_export_to_s3_puts_the_same_files_in_the_bucket_and_replaces_only_those(tmp_path, monkeypatch):
    with open_site(write_study(tmp_path, conditions=[FULL])) as site:
        site.started().act("volunteer_word", word="crème", label=0)
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    try:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{moto.get_host_and_port()[1]}")
        bucket = boto3.Session().resource("s3").create_bucket(Bucket="exported")
        assert command_json("export", tmp_path, "--out", "s3://exported/run")["participants"] == 1
        uploaded = {item.key: item.get()["Body"].read() for item in bucket.objects.all()}
        for key in ("run/notes.txt", "run/codes.csv", "theirs/events.csv"):
            bucket.put_object(Key=key, Body=b"mine")
        command_json("export", tmp_path, "--out", "s3://exported/run")
        bucket.put_object(Key="run/actions.csv", Body=b"mine")
        for prefix, file in (("theirs", "events.csv"), ("run", "actions.csv")):
            refusal = command("export", tmp_path, "--out", f"s3://exported/{prefix}").exception
            assert str(refusal).startswith(f"s3://exported/{prefix}/{file} ")
        assert sum(item.get()["Body"].read() == b"mine" for item in bucket.objects.all()) == 4
    finally:
        moto.stop()
    assert "Next: crowdtrial analyze" in command("export", tmp_path).stdout
    assert uploaded == {f"run/{path.name}": path.read_bytes() for path in (tmp_path / "tables").iterdir()}


def test_an_override_reaches_the_export_of_a_backup(tmp_path):
    with open_site(write_study(tmp_path / "study", conditions=[FULL])) as site:
        site.started().finish()
    assert command("override", tmp_path / "study", "P0001", "--exclude", "--reason", "A colleague").exit_code == 0
    copy = command_json("backup", tmp_path / "study")["out"]
    command_json("export", copy, "--out", tmp_path / "tables")
    assert (tmp_path / "tables/overrides.csv").read_text() == "participant,excluded,reason\np0001,true,A colleague\n"
