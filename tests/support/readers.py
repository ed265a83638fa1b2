"""The made-up reading study and its readers."""

from devtools.corpora import TOPICS, write_corpus
from devtools.readers import begin, own_task, send

__all__ = ["TOPICS", "begin", "own_task", "send", "write_corpus"]
