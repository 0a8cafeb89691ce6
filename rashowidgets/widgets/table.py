"""The ready-made view of a frame, for apps of your own."""

from rashowidgets.widgets.views.table import TableView

__all__ = ["TableView"]
