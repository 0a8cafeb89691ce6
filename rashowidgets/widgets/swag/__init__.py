"""The explorer of a SWAG search."""

from rashowidgets.widgets.swag.explorer import SwagExplorer

__all__ = ["SwagExplorer"]
