"""Bring the catalogues in `config/locales` up to date with the source: `python -m scripts.catalogues`.

Python marks a string with `phrase`; templates and scripts with `_` and `ngettext`. A comment that starts with
"Translators:" goes with the string below it.
"""

from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po

from crowdtrial.config.catalogues import ENGLISH, LOCALES, read_catalogue, shipped

ROOT = Path(__file__).resolve().parents[1]
_IN_PAGES = {"_": None, "ngettext": (1, 2)}
_READERS = {".py": ("python", {"phrase": None}), ".html": ("jinja2", _IN_PAGES), ".js": ("javascript", _IN_PAGES)}


def sources():
    """Return the files that may hold strings for participants."""
    paths = (path for package in ("study", "hits", "config") for path in sorted((ROOT / package).rglob("*")))
    return [path for path in paths if path.suffix in _READERS]


def extract() -> Catalog:
    """Collect the marked strings. Their locations have no line numbers, which every edit would change."""
    found = Catalog(ENGLISH)
    for path in sources():
        method, keywords = _READERS[path.suffix]
        if not any(f"{keyword}(" in path.read_text(encoding="utf-8") for keyword in keywords):
            continue
        for _, text, comments, _ in extract_from_file(method, path, keywords, ["Translators:"], {"silent": "false"}):
            found.add(text, locations=[(path.relative_to(ROOT).as_posix(), None)], auto_comments=comments)
    return found


def main() -> None:
    found = extract()
    for name in shipped():
        catalogue = read_catalogue(name)
        catalogue.update(found, no_fuzzy_matching=True, update_creation_date=False)
        with (LOCALES / f"{name}.po").open("wb") as file:
            write_po(file, catalogue, width=120, no_location=name != ENGLISH, ignore_obsolete=True)


if __name__ == "__main__":
    main()
