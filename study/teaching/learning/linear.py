"""Where plug-ins import `LinearModel` from."""

from crowdtrial.study.learning.linear import LinearModel

__all__ = ["LinearModel"]
