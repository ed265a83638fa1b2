"""The `[corpus]` table of the study file."""

import json
import re
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from crowdtrial.config.section import Section

LANGUAGE_TAG = r"^[a-zA-Z]{2,3}([-_][a-zA-Z0-9]{1,8}){0,8}$"
Column = str | int


class CorpusSettings(Section):
    """Where the documents are, and which of them test the classifier."""

    needs_labels: ClassVar[bool] = True
    """Without that need, documents may lack a label and keep the order of their source, and a test set is optional."""
    path: str | None = None
    """A file, folder or archive, relative to the study folder. It takes the place of `builtin` and `url`."""
    builtin: Literal["practice", "messages", "outputs", "entities"] | None = None
    """A small, model-written corpus that ships with crowdtrial: `practice`, `messages`, `outputs` or `entities`."""
    url: str | None = None
    """Where to download the corpus from, once."""
    sha256: str | None = None
    """The SHA-256 checksum of the download, which `url` needs."""
    encoding: str = "utf-8-sig"
    """The encoding of the documents."""
    format: Literal["fasttext", "trec", "arff", "label-studio", "prodigy", "spacy"] | None = None
    """For a file that is more than a table in CSV, xlsx, JSON or Parquet. `init` works it out."""
    text_column: Column | tuple[Column, ...] = "text"
    """The column with the text, by name or by number from 1. Several, as in `["title", "body"]`, are joined."""
    label_column: Column = "label"
    """The column with the class, by name or by number from 1."""
    annotations: Literal["ground_truth", "unanimous"] = "ground_truth"
    """Which of Label Studio's annotations give a text's class: those marked as ground truth, if any is, or all."""
    rows_as_written: bool = False
    """Take each row as it stands. `food#sport` and `NA` are then classes, two annotations of a text stay two rows,
    Prodigy's options keep their numbers, a `%` or a tab in a row of ARFF is text, and Feather files are passed over.
    Highlights have no weights, and positions in CSV and xlsx skip a cell's leading spaces."""
    header: bool = True
    """Whether a row of the table names its columns. `init --no-header` makes it false."""
    separator: str | None = Field(None, pattern=r"^[^\w\r\n\"']$")
    """The character between a row's cells. By default a comma, semicolon, tab or bar, whichever fits."""
    quote: str | None = None
    """The character around a cell that holds a separator, if it is not `"`. With `none`, quotes are text."""
    language: str | None = None
    """The texts' language, as a tag such as `de` or `zh-Hant`, for its stop words and spelling. By default English."""
    words: Literal["unicode", "dualist"] = "unicode"
    """What a [word](corpora.md#words) is: by Unicode's rules, or by those of DUALIST, which the papers need."""
    stop_words: tuple[str, ...] | None = None
    """The words that the learner ignores, in place of those of `language`. `[]` keeps every word."""
    classes: dict[str, str] = Field(default_factory=dict)
    """The classes to use, each with the name that participants see. By default, every class in the corpus."""
    test: str | None = None
    """A glob that picks the test documents by their ID, or by a folder or file name in it."""
    test_fraction: float = Field(0.25, gt=0, lt=1)
    """The share of each class held out for testing, always the same documents, if `test` and the corpus do not say."""
    test_seed: int = Field(1, ge=0)
    """Seeds the choice of that share. It is apart from the study's `seed`, so that studies can share a test set."""
    credit: str = ""
    """Who made the corpus, for the report."""

    @property
    def has_systems(self) -> bool:
        """Return whether a row is one system's output for an item."""
        return False

    @property
    def id_columns(self) -> tuple[str, ...]:
        """Return the columns that together make a document's ID, where that is not the column `id`."""
        return ()

    @property
    def text_columns(self) -> tuple[str | int, ...]:
        return self.text_column if isinstance(self.text_column, tuple) else (self.text_column,)

    @property
    def word_language(self) -> str | None:
        """Return the language by whose rules texts are split into words, or None for DUALIST's rules."""
        return None if self.words == "dualist" else self.language or "en"

    @model_validator(mode="before")
    @classmethod
    def _spelt_as_the_flag(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("no_header"), bool) and "header" not in given:
            return {key: given[key] for key in given if key != "no_header"} | {"header": not given["no_header"]}
        return given

    @field_validator("text_column", "label_column", mode="before")
    @classmethod
    def _names_or_numbers(cls, given: object, about: ValidationInfo) -> object:
        columns = given if isinstance(given, list | tuple) and about.field_name == "text_column" else [given]
        if not columns or not all((type(c) is int and c > 0) or (isinstance(c, str) and c.strip()) for c in columns):
            raise ValueError("give a column's name, or its number from 1")
        return given

    @field_validator("quote")
    @classmethod
    def _one_character(cls, quote: str | None) -> str | None:
        if quote is not None and not re.fullmatch(r"none|[^\w\s,;|]", quote):
            raise ValueError("""give one character, such as "'", or "none\"""")
        return quote

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.quote and self.quote == self.separator:
            raise ValueError("quote and separator must differ")
        return self

    @field_validator("path", "test")
    @classmethod
    def _no_escapes(cls, path: str | None) -> str | None:
        if path and re.search(r"[\x00-\x1f]", path):
            raise ValueError("put a path with backslashes in 'single quotes'")
        return path

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(f'{encoding!r} is no encoding. Try "utf-8-sig", "cp1252" or "latin-1"') from None
        return encoding

    @field_validator("language")
    @classmethod
    def _language_tag(cls, language: str | None) -> str | None:
        return None if language is None else language_tag(language)

    @model_validator(mode="after")
    def _dualist_rules_are_fixed(self) -> Self:
        if self.words == "dualist" and (self.language or self.stop_words is not None):
            raise ValueError('words = "dualist" takes no language and no stop_words; remove it, or them')
        return self

    @model_validator(mode="after")
    def _checked_download(self) -> Self:
        if self.url and not self.path:
            if not self.url.startswith(("https://", "http://")):
                raise ValueError("url must start with https:// or http://. For a file on this computer, use path")
            if not re.fullmatch(r"[0-9a-fA-F]{64}", self.sha256 or ""):
                raise ValueError("url needs sha256, the 64 hexadecimal digits that `sha256sum FILE` prints")
        return self


def language_tag(given: str) -> str:
    if not re.fullmatch(LANGUAGE_TAG, given):
        raise ValueError(f'{given[:60]!r} is no language tag. Write one such as "en", "de" or "zh-Hant"')
    return given.replace("_", "-")


def in_corpus(name: str, message: str) -> str:
    """Reword a message about `[corpus]` for the corpus of this name."""
    key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
    known = CorpusSettings.model_fields
    about = re.sub(r"(?<![\w/.-])corpus\.(\w+)", lambda m: f"corpora.{key}.{m[1]}" if m[1] in known else m[0], message)
    return f"In the corpus {name}: {about}"
