"""Small corpora written in each form, and the presets' own."""

import io
import tarfile
import zipfile
from functools import cache
from pathlib import Path

from crowdtrial.config import presets
from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.study.corpus.load import load_corpus
from devtools.corpora import ARCHIVES
from tests.support.needs import archive

FILES = {f"{label}/{n}.txt": f'A "{label}", café no. {n}\nand more' for label in ("cat", "dog") for n in range(4)}


def load(path, **settings):
    return load_corpus(CorpusSettings(path=path.name, **settings), path.parent)


def pack(path, files):
    """Writes {name: text or bytes} as a zip, a tar or a folder, by the suffix of `path`."""
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    elif path.suffix:
        with tarfile.open(path, "w:" + path.suffix[1:]) as archive:
            for name, data in files.items():
                header = tarfile.TarInfo(name)
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))
    else:
        for name, data in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
    return path


@cache
def preset_study(name):
    """The preset's study and its corpus, which for `science` and `movies` comes from the shared archives."""
    study = presets.preset_study(name)
    if name in ARCHIVES:
        local = study.corpus.model_copy(update={"path": str(archive(name))})
        study = study.model_copy(update={"corpus": local})
    return study, load_corpus(study.corpus, Path())
