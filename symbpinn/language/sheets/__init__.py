"""The columns that a spec uses, as numbers, from whatever holds them."""

from symbpinn.language.sheets.columns import count_days, select
from symbpinn.language.sheets.sources import open_grid, read_columns

__all__ = ["count_days", "open_grid", "read_columns", "select"]
