"""The retrieval benchmark's figures: the paper's figures 1 and 13 to 16."""

from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import PercentFormatter

from crowdtrial.analysis.reading import published
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report.common import draw_positions
from crowdtrial.analysis.reading.retrieval import CONFIDENCE_BINS, OUTCOMES, Benchmark
from crowdtrial.analysis.report.style import look
from crowdtrial.analysis.report.wording import rows


def precision_recall(found: Benchmark, canvas: Canvas) -> None:
    bayes = {
        "Naive Bayes": (found.naive_bayes["precision"], found.naive_bayes["recall"]),
        "Naive Bayes, published": (
            published.RETRIEVAL["Naive Bayes precision"],
            published.RETRIEVAL["Naive Bayes recall"],
        ),
        "Naive Bayes on stems (Yang and Liu)": published.YANG_LIU_NAIVE_BAYES,
    }
    for axes, model in zip(canvas.subplots(1, 2, sharey=True), Model, strict=True):
        grid = found.grid[found.grid["model"] == model.label]
        axes.scatter(grid["recall"], grid["precision"], 9, look(0).colour, alpha=0.35, linewidths=0)
        for row in rows(grid):
            if (model, row.yes_threshold, row.no_threshold) in published.TABLE_3:
                name, point = f"{row.yes_threshold}–{row.no_threshold}", (row.recall, row.precision)
                axes.plot(*point, "o", color=look(0).colour, markersize=4)
                axes.annotate(name, point, (4, 3), textcoords="offset points", fontsize=7)
        for place, (name, (precision, recall)) in enumerate(bayes.items(), 1):
            axes.plot(recall, precision, look(place).marker, color=look(place).colour, markersize=5, label=name)
        axes.set(title=model.label, xlabel="Recall", xlim=(0, 1.1), ylim=(-0.02, 1.02))
    canvas.axes[0].set_ylabel("Precision")
    canvas.axes[0].legend(loc="lower left")


def confidence(found: Benchmark, canvas: Canvas) -> None:
    panels = canvas.subplots(len(Model), len(OUTCOMES), sharex=True, sharey=True)
    for row, model in zip(panels, Model, strict=True):
        own = found.confidence[found.confidence["model"] == model.label]
        for axes, outcome in zip(row, OUTCOMES, strict=True):
            bins = own[own["outcome"] == outcome]
            shares = bins["pairs"] / max(bins["pairs"].sum(), 1)
            axes.bar(bins["from"], shares, 0.92 / CONFIDENCE_BINS, align="edge", color=look(0).colour)
            axes.set_title(outcome.capitalize())
        row[0].set_ylabel(f"{model.label}\nShare of pairs")
    for axes in panels[-1]:
        axes.set_xlabel("Confidence")


def effort_reward(found: Benchmark, canvas: Canvas) -> None:
    axes = canvas.subplots()
    for place, (model, curve) in enumerate(found.effort.groupby("model", sort=False)):
        axes.plot(curve["effort"], curve["reward"], color=look(place).colour, linestyle=look(place).dash, label=model)
    rewards = [published.RETRIEVAL[f"Accumulator 25–10: found in the first {share}"] for share in ("1%", "10%")]
    axes.plot([0.01, 0.1], rewards, "+", color="black", markersize=9, label="Accumulator, published")
    axes.set(xscale="log", xlabel="Share of the list examined", ylabel="Share of relevant pairs found", ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes.legend(loc="lower right")


def positions(found: Benchmark, canvas: Canvas) -> None:
    draw_positions(canvas.subplots(), found.positions)
