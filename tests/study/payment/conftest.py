from tests.support.recruiting import make_world

__all__ = ["make_world"]
