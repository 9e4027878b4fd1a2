"""The stated limits on a spec. Each lies far above real use and well below what would exhaust a machine."""

MAX_CHARACTERS = 1_000_000
# SymPy recurses several frames for each level, and Python allows a thousand frames.
MAX_NESTING = 60
# Symbols, numbers and operations in one expression, once every `let` is written out.
MAX_SIZE = 200_000
# Steps spent writing out calls of `let` functions, which can be many even when the result is small.
MAX_EXPANSION = 200_000
# Characters in one number, and in one name.
MAX_DIGITS = 700
MAX_NAME = 200
MAX_ORDER = 12
MAX_DIMENSIONS = 200
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000
MAX_DATA_BYTES = 200_000_000
