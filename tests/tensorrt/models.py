import oarlock
from tests.cuda.running import DIGITS, assert_agrees, noise, save

__all__ = ["BATCHES", "DIGITS", "assert_agrees", "noise", "save", "segments"]

BATCHES = oarlock.Profile((1, 1, 8, 8), (2, 1, 8, 8), (8, 1, 8, 8))


def segments(engine):
    executables = (stage.executable for stage in engine._plan.stages)
    return [found for found in executables if hasattr(found, "blueprint")]
