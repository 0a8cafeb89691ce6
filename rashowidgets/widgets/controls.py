"""The ready-made row of controls, for apps of your own."""

from rashowidgets.widgets.views.controls import Controls

__all__ = ["Controls"]
