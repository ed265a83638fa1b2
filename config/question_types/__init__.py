"""The types of question. Each is one class here, and one widget in `study/web/templates/widgets`."""

from crowdtrial.config.question_types import numbers, options, spans, text
from crowdtrial.config.question_types.base import TYPES, Answer, QuestionType

__all__ = ["TYPES", "Answer", "QuestionType", "numbers", "options", "spans", "text"]
