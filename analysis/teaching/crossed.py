"""Where conditions cross two switches: the effect of each, and whether one depends on the other."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations

from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.report.model import Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.style import label, look, name_ticks
from crowdtrial.analysis.report.wording import (
    Headings,
    coverage,
    findings,
    interval,
    listed,
    p_is,
    p_value,
    results,
    rows,
    shown,
    signed,
    table_of,
)
from crowdtrial.analysis.stats.contrasts import contrast, holm
from crowdtrial.analysis.teaching.figures import grid_size, panels
from crowdtrial.analysis.teaching.outcomes import OUTCOMES, Teachers

_MAX_DRAWN = 6


@dataclass(frozen=True)
class Switch:
    name: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.name} ({self.after} − {self.before})"


@dataclass(frozen=True)
class Square:
    """Four conditions that differ in two switches and nothing else."""

    task: Teachers
    first: Switch
    second: Switch
    cells: tuple[str, ...]
    """Neither switch changed, only the second, only the first, and both."""


def squares(task: Teachers) -> Iterator[Square]:
    settings = _settings(task)
    cell = {tuple(levels.values()): name for name, levels in reversed(settings.items())}
    seen = set()
    for origin, opposite in combinations(settings.values(), 2):
        differing = [name for name in origin if origin[name] != opposite[name]]
        if len(differing) == 2:
            first, second = (Switch(name, origin[name], opposite[name]) for name in differing)
            corners = origin, origin | {second.name: second.after}, origin | {first.name: first.after}, opposite
            cells = tuple(cell[key] for corner in corners if (key := tuple(corner.values())) in cell)
            if len(cells) == 4 and frozenset(cells) not in seen:
                seen.add(frozenset(cells))
                yield Square(task, first, second, cells)


def _settings(task: Teachers) -> dict[str, dict[str, str]]:
    """Each condition's level of each switch. Switches that always change together count as one, and one that is
    different in every condition, such as its instructions, as none."""
    conditions = [condition for condition in task.cohort.info.conditions if condition.name in task.cohort.conditions]
    together: dict[tuple[int, ...], dict[str, list[str]]] = {}
    for name in dict.fromkeys(name for condition in conditions for name in condition.switches):
        levels = [_level(condition.switches.get(name)) for condition in conditions]
        if 1 < len(set(levels)) < len(levels):
            together.setdefault(tuple(map(levels.index, levels)), {})[name] = levels
    return {
        condition.name: {
            " and ".join(group): " and ".join(dict.fromkeys(levels[at] for levels in group.values()))
            for group in together.values()
        }
        for at, condition in enumerate(conditions)
    }


def _level(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value or "none")


def crossed(tasks: Sequence[Teachers]) -> Chapter:
    undeclared = (task for task in tasks if not any(condition.factors for condition in task.cohort.info.conditions))
    found = [square for task in undeclared for square in squares(task)]
    if not found:
        return Chapter([], [])
    columns = "task effect first second conditions outcome difference low high p p_holm"
    data = table_of((row for square in found for row in _effects(square)), columns)
    data["p_holm"] = data.groupby(["task", data["effect"] == "interaction"])["p"].transform(holm)
    level = coverage(*(task.alpha for task in tasks))
    headings: Headings = {
        **({"Conditions": "conditions"} if len(found) > data["task"].nunique() else {}),
        "Effect": lambda row: getattr(row, row.effect, "interaction"),
        "Difference": lambda row: signed(row.difference),
        f"{level} interval": lambda row: interval(row.low, row.high),
        "p": lambda row: p_value(row.p),
        "Holm p": lambda row: p_value(row.p_holm),
    }
    drawn = found[:_MAX_DRAWN]
    outcome = listed(dict.fromkeys(OUTCOMES[square.task.primary] for square in found))
    caption = f"Each crossed condition's {outcome}, with {level} intervals. Parallel lines mean no interaction."
    blocks: list[SectionContent] = [
        Figure("interaction", caption, partial(_draw, drawn), grid_size(len(drawn), 2)),
        Table(
            "interaction",
            f"The effect of each crossed switch on {outcome}, and their interaction.",
            data,
            shown(data, headings),
            "A switch's effect is averaged over the other's two settings. The interaction is how much the second "
            "switch's effect changes with the first. Holm adjusts main effects and interactions separately.",
        ),
    ]
    if data["p"].isna().any():
        blocks.append(Note("A test needs two people in each of the four conditions, and accuracies that vary."))
    tested = zip(found, rows(data[data["effect"] == "interaction"]), strict=True)
    said = [
        (
            square.task.title,
            f"in an exploratory test of {OUTCOMES[square.task.primary]}, the effect of {square.second.name} "
            f"{'depended' if row.p_holm < square.task.alpha else 'may or may not depend'} on {square.first.name} "
            f"(interaction {signed(row.difference)} {interval(row.low, row.high)}, Holm {p_is(row.p_holm)}).",
        )
        for square, row in sorted((pair for pair in tested if pair[1].p <= 1), key=lambda pair: pair[1].p)
    ]
    methods = "Crossed switches were tested by Welch contrasts of the four conditions' means."
    return Chapter(findings(said[:3]), [ReportSection("Crossed switches", blocks)], methods, results(said[:3]))


def _effects(square: Square) -> Iterator[dict[str, object]]:
    task = square.task
    groups = [task.values(name, task.primary) for name in square.cells]
    weights = {"first": (-0.5, -0.5, 0.5, 0.5), "second": (-0.5, 0.5, -0.5, 0.5), "interaction": (1, -1, -1, 1)}
    for effect, signs in weights.items():
        yield {
            "task": task.name,
            "effect": effect,
            "first": str(square.first),
            "second": str(square.second),
            "conditions": ", ".join(square.cells),
            "outcome": task.primary,
            **asdict(contrast(groups, signs, task.alpha)),
        }


def _draw(found: Sequence[Square], canvas: Canvas) -> None:
    for square, axes in zip(found, panels(canvas, len(found), 2), strict=True):
        task, lines = square.task, []
        for at in (0, 1):
            means = [
                contrast([task.values(name, task.primary)], [1], task.alpha)
                for name in square.cells[2 * at : 2 * at + 2]
            ]
            x, style = [0.04 * at - 0.02, 0.98 + 0.04 * at], look(at)
            lines += axes.plot(
                x, [mean.difference for mean in means], color=style.colour, ls=style.dash, marker=style.marker
            )
            axes.vlines(x, [mean.low for mean in means], [mean.high for mean in means], color=style.colour)
        levels = [label(square.first.before), label(square.first.after)]
        axes.legend(lines, levels, title=label(square.first.name), loc="center left", bbox_to_anchor=(1, 0.5))
        name_ticks(axes, [square.second.before, square.second.after])
        axes.set(title=label(task.name, 45), xlabel=square.second.name, ylabel=OUTCOMES[task.primary].capitalize())
