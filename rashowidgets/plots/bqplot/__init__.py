"""A chart as a bqplot figure. bqplot is slow to import, so only ``to_bqplot`` loads this."""
