from tests.support.recruiting import make_live_world, make_world

__all__ = ["make_live_world", "make_world"]
