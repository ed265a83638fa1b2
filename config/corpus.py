"""The `[corpus]` table of the study file."""

from pydantic import Field

from crowdtrial.config.section import Section


class CorpusSettings(Section):
    """Where the documents are, and which of them test the classifier."""

    path: str | None = None
    """A file, folder or archive, relative to the study folder. It takes the place of `builtin` and `url`."""
    builtin: str | None = None
    """A corpus that ships with crowdtrial: `practice`."""
    url: str | None = None
    """Where to download the corpus from, once."""
    sha256: str | None = None
    """The checksum of the download."""
    encoding: str = "utf-8-sig"
    """The encoding of the documents."""
    classes: dict[str, str] = Field(default_factory=dict)
    """The classes to use, each with the name that participants see. By default, every class in the corpus."""
    test: str | None = None
    """A glob that picks the test documents by their ID, or by its first or last part."""
    test_fraction: float = Field(0.25, gt=0, lt=1)
    """The share of each class held out for testing, by a fixed seed, when neither `test` nor a `split` column says."""
    credit: str = ""
    """Who made the corpus, for the report."""
