"""`check.R`: the confirmatory test again, in base R and from the tables, with only the parts that this study needs."""

from collections.abc import Iterable, Mapping
from math import prod
from pathlib import Path
from textwrap import fill

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crowdtrial.analysis.outcomes.item_grouping import MIN_SAMPLED_RATERS
from crowdtrial.analysis.outcomes.reliance import RELIANCE
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import is_asked_once
from crowdtrial.analysis.outcomes.surveys import PREFIX

_ESCAPES = {'"': '\\"', "\\": "\\\\"}
_FROM_ACTIONS = (*RELIANCE, "label_accuracy", "switch_rate", "request_rate", "seconds_per_item", "confidence")


def r_script(results: Results) -> str:
    """Return the script, for a folder with the cohort's tables in `tables`, and their report in `report`."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("r")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(r=_literal, comment=_comment)
    cohort, sample = results.cohort, results.primary
    has_p = results.confirmatory["p"].notna()
    comparisons = [each for each, tested in zip(results.planned_comparisons, has_p, strict=False) if tested]
    people = cohort.people
    scales = {PREFIX + scale.name: (page, scale) for page in cohort.info.questionnaires for scale in page.scales}
    factorial = results.planned_factorial(sample) if sample else None
    return environment.get_template("check.R.jinja").render(
        cohort=cohort,
        info=cohort.info,
        sample=sample,
        planned=results.planned,
        is_tested=results.is_tested,
        asked_once=bool(sample and is_asked_once(sample.outcome)),
        excluded=list(people.index[people["excluded"] & (people["status"] == "complete")]),
        comparisons=comparisons,
        scale=scales.get(sample.outcome.name) if sample else None,
        factorial=factorial,
        within_cells=prod(len(factorial.factors[name]) for name in factorial.within) if factorial else 1,
        min_sampled_raters=MIN_SAMPLED_RATERS,
        takes_values_from_report=takes_values_from_report(results),
    )


def takes_values_from_report(results: Results) -> bool:
    """Return whether the script cannot work out each answer's value, and so needs the report's `answer_values.csv`."""
    if not results.primary or results.primary.outcome.items is None or not results.is_tested:
        return False
    outcome, cohort = results.primary.outcome, results.cohort
    if results.planned.compares_items and results.planned.by != "system":
        return True
    if outcome.question:
        return not outcome.is_the_answer
    if results.planned.compares_items or outcome.values_of("system"):
        return True
    if outcome.name.startswith(PREFIX) or cohort.info.kind == "reading":
        return False
    return outcome.name not in _FROM_ACTIONS or "actions" not in cohort.tables.sources or cohort.tables["actions"].empty


def _literal(value: object) -> str:
    """Return a value as R source, in ASCII so that it reads the same in any locale. A mapping is a named vector."""
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, Mapping):
        if all(name.isascii() for name in value):
            return f"c({', '.join(f'{_literal(name)} = {_literal(part)}' for name, part in value.items())})"
        return f"setNames({_literal(value.values())}, {_literal(value.keys())})"
    if isinstance(value, Iterable):
        parts = [_literal(part) for part in value]
        lines = (", ".join(parts[at : at + 10]) for at in range(0, len(parts), 10))
        return "c(" + ",\n  ".join(lines) + ")"
    return "NA" if value is None else str(value).removesuffix(".0")


def _escaped(character: str) -> str:
    if _is_printable_ascii(character):
        return _ESCAPES.get(character, character)
    return f"\\U{{{ord(character):x}}}"


def _is_printable_ascii(character: str) -> bool:
    return " " <= character <= "~"


def _comment(text: str) -> str:
    """Return text as lines of an R comment, in ASCII."""
    plain = text.translate({ord("−"): "-", ord("×"): "x", ord("“"): '"', ord("”"): '"', ord("±"): "+/-"})
    spaced = (" " if character.isspace() else character for character in plain)
    visible = "".join(character if _is_printable_ascii(character) else "?" for character in spaced)
    return fill(visible, 110, initial_indent="# ", subsequent_indent="# ")
