"""Turning the study files and stored settings of earlier versions into today's shape.

A study that people have met, or that is frozen or registered, keeps the defaults that it had. Each of its records
holds every setting and the defaults of its day, so a later version can change a default freely. Releases 0.1.0 and
0.2.0 recorded no defaults, and `EARLIER_DEFAULTS` stands in for them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from crowdtrial.config.catalogues import english
from crowdtrial.config.questionnaires import expand_survey
from crowdtrial.config.schema import plan_model, study_model, table_model, tables_of

Json = dict[str, Any]

EARLIER_DEFAULTS: Json = {
    "labelling:task.fill_raters": False,
    "labelling:task.mask_emails": False,
    "corpus.annotations": "unanimous",
    "corpus.rows_as_written": True,
    "corpus.words": lambda corpus: "unicode" if corpus.get("language") else "dualist",
    "payment.excluded_can_win": True,
    "recruitment.marketplace": "mturk",
    "teaching:conditions.learner": "supervised",
    "teaching:task.macro_f1": False,
    "plan.checks.unanswered_fails": False,
    "plan.exclude_automation": (),
    "plan.exclude_untimed_outages": True,
    "plan.fit_error_prior": False,
    "plan.labelling.constant_answers": 10,
    "plan.labelling.min_answers": 0,
    "labelling:task.reserve_practice": False,
    "labelling:task.shade_highlights": False,
    "plan.equal_variances": lambda plan: bool(plan.get("effect")),
    "plan.items_as_sample": False,
}
"""What 0.1.0 and 0.2.0 did where a setting was left out, for each default that has changed or been added since.

A key is the setting's path, such as `task.mask_emails`, `conditions.learner` or `plan.labelling.constant_answers`.
`corpus.*` also covers named corpora, and `design.sequences.blocks.*` the practice block. `teaching:corpus.*` is for one
kind of task. A value may be a function of the setting's table. It also replaces a stored `None`, so a default that
was worked out later needs a value that names the old way of working it out.
"""

_SHARES_DEFAULTS_WITH = {"corpora": "corpus", "design.practice": "design.sequences.blocks"}
_ACCEPTED_BY_EVERY_PLAN = (
    *("many_words", "min_labels", "guessing_bayes_factor", "honest_error_prior", "min_seconds_per_document"),
    *("one_button_errors", "min_seconds_per_word", "max_contradictory_share", "max_clicked_share", "max_pasted_share"),
    *("reading", "labelling"),
)
"""Up to 0.2.0 these were in the plan of every kind of task, whether or not it read them."""
_RENAMED_STRINGS = {
    sentence.format("confirmation"): sentence.format("completion")
    for sentence in (
        "Your {} code",
        "Your {} code is on the next page. These last questions are optional, and do not affect your pay.",
    )
}
"""These strings of 0.2.0 mean the same under another key, so a study's replacements for them still apply."""
_CLASSIFIER_OUTCOMES = ("final_accuracy", "mean_accuracy")
"""Up to 0.2.0 a kind of task with no classifier took either to mean its own first outcome."""


@dataclass(frozen=True)
class KeptDefaults:
    """What a study takes for the settings that it leaves out. An empty one stands for today's defaults."""

    values: Json = field(default_factory=dict)
    """The defaults by the path of their setting."""
    is_early: bool = False
    """Whether the study began under 0.1.0 or 0.2.0."""
    strings: frozenset[str] = frozenset()
    """The English strings that the study has replaced, which a later version may have reworded."""

    @classmethod
    def of(cls, records: Iterable[Mapping[str, Any]]) -> Self:
        """Return the defaults that these designs, protocols or registrations had. The first to name one counts."""
        values: Json = {}
        is_early = False
        strings: set[str] = set()
        for record in records:
            stored = record.get("defaults", {"values": {}, "is_early": True})
            values = stored["values"] | values
            is_early = is_early or stored["is_early"]
            strings.update(record.get("pages", {}).get("strings", {}))
        return cls(values, is_early, frozenset(strings))

    def to_store(self, kind: str) -> Json:
        """Return what a new record holds under `defaults`: these, and today's for every other setting."""
        todays = {
            ".".join((*path, name)): _default_of(setting)
            for path, table in tables_of(study_model(kind))
            for name, setting in table.model_fields.items()
            if not setting.is_required() and not table_model(setting)
        }
        return {"values": todays | self.values, "is_early": self.is_early}


TODAYS_DEFAULTS = KeptDefaults()
EARLY_DEFAULTS = KeptDefaults(is_early=True)


def upgrade(settings: Mapping[str, Any], kept: KeptDefaults, *, complete: bool = False) -> Json:
    """Return a study's settings in today's shape, with what their version took for granted and without what it ignored.

    `settings` have the shape of a study file, and may be a part of one. With `complete` every setting is written out,
    so that they can be compared with today's without being validated.
    """
    kind = kind_of(settings)
    upgraded = expand_survey(dict(settings))
    if kept.is_early and isinstance(upgraded.get("plan"), Mapping):
        upgraded["plan"] = _without_other_kinds(upgraded["plan"], kind)
    if isinstance(upgraded.get("pages"), Mapping):
        upgraded["pages"] = _with_todays_strings(upgraded["pages"], kept.strings)
    return _Filler(kind, kept, complete).filled(upgraded, study_model(kind), ())


def upgrade_record(record: Mapping[str, Any], *, complete: bool = False) -> Json:
    """Return the upgraded settings of a stored record, without its `defaults`."""
    settings = {key: value for key, value in record.items() if key != "defaults"}
    return upgrade(settings, KeptDefaults.of([record]), complete=complete)


def upgrade_plan(plan: Mapping[str, Any], kind: str) -> Json:
    """Return the plan, whole or in part, of tables that 0.1.0 or 0.2.0 exported, in today's shape."""
    upgraded: Json = upgrade_record({"task": {"kind": kind}, "plan": plan}).get("plan", {})
    return upgraded


def complete_plan(plan: Mapping[str, Any], kind: str) -> Json:
    """Return a plan of today's shape with every setting written out."""
    return _Filler(kind, TODAYS_DEFAULTS, complete=True).filled(plan, plan_model(kind), ("plan",))


def upgrade_labelling_action(data: Json) -> Json:
    """Return the data of a logged action in today's shape. Up to 0.2.0 an item had one question, the label."""
    if "systems" in data:
        return data
    by_question = {key: {"label": data[key]} if data[key] else {} for key in ("gold", "suggested")}
    upgraded = data | by_question | {"systems": [], "unfinished": False}
    if "label" in data:
        correct = {"label": data["label"] == data["gold"]} if data["gold"] else {}
        upgraded |= {"answers": {"label": data["label"]}, "correct": correct, "judges": {}}
    return upgraded


def upgrade_sent_answers(data: Json) -> Json:
    """Return what a page sent as answers. A browser may still hold a label that a page of 0.2.0 left unsent."""
    if type(data.get("choice")) is int:
        return data | {"answers": {"label": [str(data["choice"])]}}
    return data


def kind_of(settings: Mapping[str, Any]) -> str:
    """Return the kind of task that unchecked settings name."""
    task = settings.get("task")
    return str(task.get("kind", "teaching")) if isinstance(task, Mapping) else "teaching"


def protocol_settings(frozen: Mapping[str, Any]) -> Json:
    """Return the task, payment, design, conditions and plan of a frozen protocol, upgraded and complete."""
    by_key = frozen["design"]

    def table(name: str) -> Json:
        prefix = f"{name}."
        own = {key.removeprefix(prefix): value for key, value in by_key.items() if key.startswith(prefix)}
        return {key: value for key, value in own.items() if "." not in key}

    settings: Json = {name: table(name) for name in ("task", "payment", "design")}
    settings["conditions"] = [table(f"conditions.{name}") for name in by_key["conditions"]]
    settings["plan"] = frozen["plan"]
    return upgrade(settings, KeptDefaults.of([frozen]), complete=True)


def registration_parts(record: Mapping[str, Any]) -> tuple[Json, Json]:
    """Return what a stored registration's hash covers, and its design and plan as they were stored.

    The hash of 0.2.0 left out the defaults. Raises `ValueError` if its two copies of the settings disagree.
    """
    design, plan, quotas = record["design"], record["plan"], record["quotas"]
    if "defaults" in record:
        settings = design | {"plan": plan, "defaults": record["defaults"]}
        return {"design": design, "plan": plan, "quotas": quotas}, settings
    if not all(_is_within(part["chosen"], part["full"]) for part in (design, plan)):
        raise ValueError("the settings are not those that the hash covers")
    hashed = {"design": design["chosen"], "plan": plan["chosen"], "quotas": quotas}
    return hashed, design["full"] | {"plan": plan["full"]}


def _is_within(part: object, whole: object) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_is_within(value, whole.get(key)) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_within, part, whole))
    return part == whole


def _without_other_kinds(plan: Mapping[str, Any], kind: str) -> Json:
    model = plan_model(kind)
    ignored = {key for key in _ACCEPTED_BY_EVERY_PLAN if key not in model.model_fields}
    outcome = plan.get("primary_outcome")
    if outcome in _CLASSIFIER_OUTCOMES and outcome not in model.outcomes:
        ignored.add("primary_outcome")
    return {key: value for key, value in plan.items() if key not in ignored}


def _with_todays_strings(pages: Mapping[str, Any], replaced: frozenset[str]) -> Json:
    """Move the replacements of renamed strings to their new keys, and drop those of strings that were reworded."""
    strings = pages.get("strings")
    if not isinstance(strings, Mapping):
        return dict(pages)
    renamed = {new: strings[old] for old, new in _RENAMED_STRINGS.items() if old in strings}
    gone = {key for key in replaced if key not in english()} | _RENAMED_STRINGS.keys()
    return {**pages, "strings": renamed | {key: text for key, text in strings.items() if key not in gone}}


@dataclass(frozen=True)
class _Filler:
    """Walks the settings beside their schema, and writes in the defaults. What is misshapen is left to be refused."""

    kind: str
    kept: KeptDefaults
    complete: bool

    def filled(self, given: Mapping[str, Any], model: type[BaseModel], path: tuple[str, ...]) -> Json:
        table = dict(given)
        for name, setting in model.model_fields.items():
            if setting.exclude:
                # A shorthand is never part of the settings as they are stored.
                if self.complete:
                    table.pop(name, None)
            elif table_model(setting):
                self._fill_nested(table, name, setting, path)
            elif not setting.is_required():
                self._fill_value(table, name, setting, path)
        return table

    def _fill_value(self, table: Json, name: str, setting: FieldInfo, path: tuple[str, ...]) -> None:
        earlier_key = self._earlier_key(path, name)
        if earlier_key and table.get(name) is None:
            earlier = EARLIER_DEFAULTS[earlier_key]
            table[name] = to_jsonable_python(earlier(table) if callable(earlier) else earlier)
        elif name not in table:
            todays = _default_of(setting)
            value = self.kept.values.get(".".join((*path, name)), todays)
            if self.complete or value != todays:
                table[name] = value

    def _earlier_key(self, path: tuple[str, ...], name: str) -> str | None:
        if not self.kept.is_early:
            return None
        own = ".".join(path)
        keys = [f"{table}.{name}".lstrip(".") for table in (own, _SHARES_DEFAULTS_WITH.get(own, own))]
        candidates = [*(f"{self.kind}:{key}" for key in keys), *keys]
        return next((key for key in candidates if key in EARLIER_DEFAULTS), None)

    def _fill_nested(self, table: Json, name: str, setting: FieldInfo, path: tuple[str, ...]) -> None:
        model = table_model(setting)
        assert model

        def filled(given: object) -> object:
            return self.filled(given, model, (*path, name)) if isinstance(given, Mapping) else given

        given = table.get(name)
        if name not in table:
            if isinstance(setting.default, BaseModel):
                defaults = filled({})
                if defaults:
                    table[name] = defaults
            elif self.complete and not setting.is_required():
                table[name] = _default_of(setting)
        elif isinstance(given, list):
            table[name] = [filled(each) for each in given]
        elif isinstance(given, Mapping) and get_origin(setting.annotation) is dict:
            table[name] = {key: filled(each) for key, each in given.items()}
        else:
            table[name] = filled(given)


def _default_of(setting: FieldInfo) -> Any:
    return to_jsonable_python(setting.get_default(call_default_factory=True))
