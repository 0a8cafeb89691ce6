"""Yes-or-no questions about the columns of a table: choosing them, and answering them."""

from rashowidgets.splits.split import Split, Splits

__all__ = ["Split", "Splits"]
