"""The start from a table: a form, a search behind a progress bar, and its explorer."""

from rashowidgets.widgets.launcher.app import Launcher

__all__ = ["Launcher"]
