"""The ready-made view of a chart, for apps of your own."""

from rashowidgets.widgets.views.chart import ChartView

__all__ = ["ChartView"]
