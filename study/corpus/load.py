"""From the `[corpus]` table of a study file to its documents."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.cache import cached_corpus
from crowdtrial.study.corpus.checks import left_out_lines
from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.corpus.download import download
from crowdtrial.study.corpus.entries import NO_LABEL, RawDocument, label_key, labelled_entries, unlabelled_entries
from crowdtrial.study.corpus.sizes import capped
from crowdtrial.study.corpus.sources import is_table
from crowdtrial.study.corpus.split import held_out, settle_splits

MAX_CLASSES = 200
LARGE_BYTES = 5_000_000


def corpus_path(settings: CorpusSettings, folder: Path) -> Path:
    """Return where the corpus of the study in `folder` is on this computer, after downloading it if need be."""
    if settings.path:
        path = folder / Path(settings.path).expanduser()
        if not path.exists():
            raise UserError(f"There is no corpus at {path}. Correct --corpus, or corpus.path in study.toml.")
        return path
    if settings.builtin:
        return Path(__file__).with_name(f"{settings.builtin}-model-written.jsonl")
    if settings.url and settings.sha256:
        return download(settings.url, settings.sha256)
    raise UserError("The study names no corpus. Set corpus.path in study.toml, or pass --corpus PATH.")


def load_corpus(settings: CorpusSettings, folder: Path) -> Corpus:
    """Return the corpus of the study in `folder`. Records that it cannot use are left out and counted."""
    path = corpus_path(settings, folder)
    if path.is_dir() or is_table(path):
        return _read_corpus(path, settings)
    return cached_corpus(path, settings, lambda: _read_corpus(path, settings))


def load_capped(settings: CorpusSettings, folder: Path, most: int | None, seed: int) -> Corpus:
    """Return the corpus with at most `most` documents in the pool and in the test set.

    A large file's sample is cached.
    """
    path = corpus_path(settings, folder)
    if most is None or not path.is_file() or path.stat().st_size < LARGE_BYTES:
        return capped(load_corpus(settings, folder), most, seed)
    variant = ascii((path.name, most, seed))
    return cached_corpus(path, settings, lambda: capped(_read_corpus(path, settings), most, seed), variant)


def read_texts(path: Path, encoding: str = "utf-8-sig") -> list[tuple[str, str]]:
    """Return the ID and text of each document of a table, folder, archive or .txt file. Labels are not needed."""
    if not path.exists():
        raise UserError(f"There is no file or folder {path}. Give a .txt file, a table, a folder or an archive.")
    texts = [(document.id, document.text) for document in unlabelled_entries(path, encoding)]
    if not texts:
        raise UserError(f"{path} holds no texts. Check that it is the right file.")
    return texts


def commonest_spellings(counts: Mapping[str, int]) -> tuple[str, ...]:
    """Return the distinct labels, sorted, each in its most common spelling. `counts` are by spelling."""
    spelling = {label_key(label): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    return tuple(spelling[key] for key in sorted(spelling))


def _read_corpus(path: Path, settings: CorpusSettings) -> Corpus:
    picked = {label_key(name) for name in settings.classes}
    documents = labelled_entries(path, settings, lambda label: not picked or label_key(label) in picked)
    positions = {document.id: position for position, document in enumerate(documents)}
    documents = [
        document if document.left_out else _with_reason_to_leave_out(document, picked) for document in documents
    ]
    documents = settle_splits(documents, settings)
    unlabelled: list[RawDocument] = []
    if not settings.needs_labels:
        unlabelled = [replace(document, left_out="") for document in documents if document.left_out == NO_LABEL]
        documents = [document for document in documents if document.left_out != NO_LABEL]
    left_out = Counter(document.left_out for document in documents if document.left_out)
    all_documents = documents
    documents = [document for document in documents if not document.left_out]
    if unlabelled and not picked and len({label_key(document.label) for document in documents}) < 2:
        raise UserError(f"The labels in {path} do not show what its classes are. List them under [corpus.classes].")
    classes = _picked_classes(all_documents, settings, path) if picked else _all_classes(documents, left_out, path)
    spelling = {label_key(name): name for name in classes}
    documents = [document for document in documents if label_key(document.label) in spelling]
    documents = [replace(document, label=spelling[label_key(document.label)]) for document in documents]
    documents += unlabelled
    with_text = [document for document in documents if document.text]
    with_text.sort(key=lambda document: document.id if settings.needs_labels else positions[document.id])
    if not with_text:
        raise UserError(f"Every text in {path} is empty. Check that it is the right file.")
    labelled = [document for document in with_text if document.label]
    test = held_out(with_text if settings.test else labelled, settings, path)
    if test:
        test |= {document.id for document in unlabelled}
    if len(with_text) < len(documents):
        left_out["without text"] += len(documents) - len(with_text)
    kept = [Document(document.id, document.text, document.label, document.columns) for document in with_text]
    corpus = Corpus(
        classes=classes,
        names=tuple(settings.classes.get(name) or name for name in classes),
        pool=tuple(document for document in kept if document.id not in test),
        test=tuple(document for document in kept if document.id in test),
        left_out=dict(left_out),
    )
    if settings.needs_labels:
        _check_both_sides(corpus, path)
    return corpus


def _with_reason_to_leave_out(document: RawDocument, picked: Collection[str]) -> RawDocument:
    if not document.label:
        return replace(document, left_out=NO_LABEL)
    if picked and label_key(document.label) not in picked:
        return replace(document, left_out="of other classes")
    return document


def _all_classes(documents: Sequence[RawDocument], left_out: Mapping[str, int], path: Path) -> tuple[str, ...]:
    classes = commonest_spellings(Counter(document.label.strip() for document in documents if document.label))
    if not classes:
        raise UserError(
            "\n".join([f"{path} holds no documents. Check that it is the right file.", *left_out_lines(left_out)])
        )
    if len(classes) == 1:
        raise UserError(f"{path} has only one class, {classes[0]!r}. A classifier needs documents of two or more.")
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{path} has {len(classes):,} classes ({_some(classes)}), over the limit of {MAX_CLASSES}. "
            "Check its labels, or list the classes to use in corpus.classes."
        )
    return classes


def _picked_classes(documents: Sequence[RawDocument], settings: CorpusSettings, path: Path) -> tuple[str, ...]:
    """Check the classes that the study file lists, and return them.

    Where labels are optional a class may have no documents, unless a label that is not listed hints at a slip.
    """
    classes = settings.classes
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise UserError(f"corpus.classes lists {len(classes)}. List between 2 and {MAX_CLASSES} classes.")
    if len(set(map(label_key, classes))) < len(classes):
        raise UserError("corpus.classes lists a class twice, in different letter case or spacing. Remove one.")
    shown, count = Counter(label_key(shown or name) for name, shown in classes.items()).most_common(1)[0]
    if count > 1:
        raise UserError(f"Two of corpus.classes both show as {shown!r}. Give each its own name.")
    found = sorted({label_key(document.label) for document in documents} - {""})
    may_be_empty = not settings.needs_labels and set(found) <= set(map(label_key, classes))
    for name in classes:
        if label_key(name) not in found and not may_be_empty:
            near = get_close_matches(label_key(name), found, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"Its classes are: {_some(found) or 'none'}."
            raise UserError(f"corpus.classes lists {name!r}, which {path} does not have. {hint}")
    return tuple(classes)


def _check_both_sides(corpus: Corpus, path: Path) -> None:
    for side, documents in (("training", corpus.pool), ("test", corpus.test)):
        present = {document.label for document in documents}
        lacking = [name for name in corpus.classes if name not in present]
        if lacking:
            raise UserError(
                f"{path} has no {side} document of the class {_some(lacking)}. "
                "Correct the label or the split, add documents, or leave the class out of corpus.classes."
            )


def _some(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:6]) + (", ..." if len(names) > 6 else "")
