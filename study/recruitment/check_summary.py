"""Describe a study's corpora and sequences, for `check` to print."""

from collections.abc import Iterator
from dataclasses import replace

from crowdtrial.config.corpus import in_corpus
from crowdtrial.config.design import Block
from crowdtrial.config.study import Study
from crowdtrial.study.corpus.checks import CorpusReport, corpus_reports
from crowdtrial.study.designs.variants import variant_of, variants
from crowdtrial.study.task import Task, runner_of
from crowdtrial.study.workspace import Workspace


def corpus_lines(workspace: Workspace) -> list[str]:
    """Return the lines that describe each corpus."""
    lines = []
    for name, task in _task_by_corpus(workspace).items():
        lines += task.summary() if name is None else [f"Corpus {name}:", *(f"  {line}" for line in task.summary())]
    study = workspace.study
    if any(not study.task_of(block).may_repeat_texts for block in _blocks_on_a_repeated_corpus(study)):
        lines.append("Those are the items of one block. Each later block has items that the person has not seen")
    return lines + runner_of(study).design_summary(study, lambda block: workspace.tasks[variant_of(study, block)])


def corpus_reports_of(workspace: Workspace) -> list[CorpusReport]:
    """Return a report on each of the study's corpora. A corpus without a name has the study's."""
    reports = []
    for name, task in _task_by_corpus(workspace).items():
        for report in corpus_reports(task):
            if name is not None:
                report = replace(report, name=name, problems=[in_corpus(name, problem) for problem in report.problems])
            reports.append(report)
    return reports


def sequence_lines(study: Study) -> list[str]:
    """Return the lines that describe the conditions or the sequences, with their quotas."""
    quotas = study.quotas
    if not study.has_sequences:
        return ["Conditions: " + ", ".join(f"{name} ({quota})" for name, quota in quotas.items())]
    lines = [f"Sequences, for {sum(quotas.values())} people in all:"]
    for each in study.sequences:
        blocks = ", then ".join(_describe(study, block) for block in each.blocks)
        lines.append(f"  {each.name} ({quotas[each.name]}), about {round(study.minutes_of(each), 1):g} min: {blocks}")
    return lines


def design_notes(study: Study) -> list[str]:
    """Return notes on what the design allows but the researcher probably did not mean."""
    blocks = [block for sequence in study.sequences for block in sequence.blocks]
    unused = [f"the condition {c.name}" for c in study.conditions if c.name not in {b.condition for b in blocks}]
    unused += [f"the corpus {name}" for name in study.corpora if name not in {b.corpus for b in blocks}]
    notes = [f"No sequence has {' or '.join(unused)}."] if unused else []
    if any(study.task_of(block).may_repeat_texts for block in _blocks_on_a_repeated_corpus(study)):
        notes.append("People may see a text twice, since several blocks use one corpus. Add more under [corpora].")
    return notes


def _blocks_on_a_repeated_corpus(study: Study) -> Iterator[Block]:
    for sequence in study.sequences:
        for place, block in enumerate(sequence.blocks):
            if block.corpus in {earlier.corpus for earlier in sequence.blocks[:place]}:
                yield block


def _task_by_corpus(workspace: Workspace) -> dict[str | None, Task]:
    """Return the first task that uses each corpus, in the order of the study file."""
    study = workspace.study
    first = {block.corpus: workspace.tasks[variant] for variant, block in reversed(variants(study).items())}
    return {name: first[name] for name in (None, *study.corpora) if name in first}


def _describe(study: Study, block: Block) -> str:
    corpus = f" on {block.corpus}" if len(study.corpora) > 1 else ""
    passing = f", pass mark {block.pass_mark:g}" if block.pass_mark else ""
    return f"{block.condition}{corpus}" + (f" (practice{passing})" if block.practice else "")
