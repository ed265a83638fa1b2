"""The kinds of task that the runner knows. Each module named here defines `KIND`."""

from importlib import import_module

from crowdtrial.config.study import Study
from crowdtrial.study.trials.task import TaskKind

_MODULES = {
    "teaching": "crowdtrial.study.teaching.kind",
    "reading": "crowdtrial.study.reading.kind",
}


def kind_of(study: Study) -> TaskKind:
    kind: TaskKind = import_module(_MODULES[study.task.kind]).KIND
    return kind
