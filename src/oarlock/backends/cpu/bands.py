"""What a kernel of a chain is told about the band that it is to compute.

The first two axes of a result, taken as one, are its lines: the rows of all images, say. A band is a run of lines.
"""

from dataclasses import dataclass

from oarlock.backends.cpu.storage import Buffer
from oarlock.ir import Symbol

# Such a kernel's arguments are these words. A shift is added to a window's address, in bytes.
FRAME, FIRST, COUNT, INPUT_SHIFT, OUTPUT_SHIFT = range(BAND_WORDS := 5)

FIRST_LINE, LINE_COUNT = Symbol("band.first"), Symbol("band.count", low=1)
BAND_SYMBOLS = {FIRST_LINE: FIRST, LINE_COUNT: COUNT}


@dataclass(frozen=True)
class Windows:
    """The buffers that hold only the lines that are needed just now: of an operand, and of the result."""

    input: Buffer | None
    output: Buffer | None
