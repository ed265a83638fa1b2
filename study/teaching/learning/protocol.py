"""Where plug-ins import their types from."""

from crowdtrial.study.learning.protocol import Documents, Floats, Integers, Learner, Lesson, Model, Pool, QueryStrategy

__all__ = ["Documents", "Floats", "Integers", "Learner", "Lesson", "Model", "Pool", "QueryStrategy"]
