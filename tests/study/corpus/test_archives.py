import gzip
import tarfile
import zipfile

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus import archives
from crowdtrial.study.corpus.archives import members
from tests.support.corpora import FILES, pack


@pytest.mark.parametrize("name", ["c", "c.zip", "c.tar.gz"])
@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_MEMBER_BYTES", "MAX_TOTAL_BYTES", "MAX_DEPTH"])
def test_limits(tmp_path, monkeypatch, name, limit):
    path = pack(tmp_path / name, FILES | {"a/" * 7 + "deep": "x"})
    assert len(list(members(path))) == 9
    monkeypatch.setattr(archives, limit, 5)
    with pytest.raises(UserError, match="the limit of"):
        list(members(path))


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME])
def test_a_huge_member_is_refused_from_its_header_alone(tmp_path, kind):
    header = tarfile.TarInfo("cat/huge")
    header.type, header.size = kind, 8 * 10**9
    (tmp_path / "c.tgz").write_bytes(gzip.compress(header.tobuf()))
    with pytest.raises(UserError, match="limit of 20 MB a file"):
        list(members(tmp_path / "c.tgz"))


def test_a_folder_that_links_to_itself(tmp_path):
    (pack(tmp_path / "c", FILES) / "cat" / "again").symlink_to(tmp_path / "c")
    with pytest.raises(UserError, match="deeper than the limit of 20"):
        list(members(tmp_path / "c"))


def test_a_link_in_a_tar_is_not_followed(tmp_path):
    with tarfile.open(tmp_path / "c.tar", "w") as archive:
        link = tarfile.TarInfo("cat/link")
        link.type, link.linkname = tarfile.SYMTYPE, "../elsewhere"
        archive.addfile(link)
    with pytest.raises(UserError, match="is a link"):
        list(members(tmp_path / "c.tar"))


@pytest.mark.parametrize("name", ["c.zip", "c.tar"])
def test_names_are_tidied_and_nothing_is_unpacked(tmp_path, name):
    path = pack(tmp_path / name, {"../cat/a": "1", "dog\\b": "2", "./dog/c": "3"})
    assert dict(members(path)) == {"cat/a": b"1", "dog/b": b"2", "dog/c": b"3"}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("system", "name"), [(3, "café".encode()), (0, "cafés".encode("cp437"))])
def test_accented_names_in_zips_from_macos_and_windows(tmp_path, system, name):
    path = tmp_path / "c.zip"
    with zipfile.ZipFile(path, "w") as archive:
        entry = zipfile.ZipInfo("XXXXX/a")
        entry.create_system = system
        archive.writestr(entry, "text")
    path.write_bytes(path.read_bytes().replace(b"XXXXX", name))
    assert next(members(path))[0].startswith("café")


@pytest.mark.parametrize("name", ["c.zip", "c.tar.gz", "c.tar.bz2", "c.tar.xz"])
def test_a_damaged_archive_is_refused_or_read_whole(tmp_path, name):
    path = pack(tmp_path / name, FILES)
    whole, expected = path.read_bytes(), sorted(data for _, data in members(path))
    refused = 0
    for position in range(0, len(whole), 3):
        for damaged in (whole[:position], whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]):
            path.write_bytes(damaged)
            try:
                assert sorted(data for _, data in members(path)) == expected
            except UserError:
                refused += 1
    assert refused > len(whole) / 3


def test_a_plain_tar_with_a_damaged_or_missing_end_is_refused(tmp_path):
    path = pack(tmp_path / "c.tar", FILES)
    whole = path.read_bytes()
    for damaged in (whole[:4096], whole[:4200], whole[:4096] + b"?" + whole[4097:]):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            list(members(path))
