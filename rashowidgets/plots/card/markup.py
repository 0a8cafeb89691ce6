"""The pieces of a card, as HTML. Every text is escaped here, and nowhere else."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO

from matplotlib.figure import Figure

from rashowidgets.plots.chart import Chart


def tag(name: str, text: object, kind: str = "") -> str:
    return f'<{name} class="{kind}">{escape(str(text))}</{name}>'


def table(headings: Sequence[object], rows: Iterable[Sequence[object]], n_texts: int = 1) -> str:
    """The columns after the first ``n_texts`` hold figures."""

    def line(name: str, cells: Sequence[object]) -> str:
        kinds = ("figure" * (at >= n_texts) for at in range(len(cells)))
        return f"<tr>{''.join(map(tag, [name] * len(cells), cells, kinds))}</tr>"

    body = "".join(line("td", cells) for cells in rows)
    return f"<table>{line('th', headings) if headings else ''}{body}</table>"


def picture(chart: Chart, size: tuple[float, float] = (4.2, 3.2)) -> str:
    figure, drawn = Figure(size, layout="constrained"), BytesIO()
    chart.draw(figure.subplots())
    figure.savefig(drawn, format="svg", metadata={"Date": None})
    source = b64encode(drawn.getvalue()).decode()
    return f'<img alt="{escape(chart.description)}" src="data:image/svg+xml;base64,{source}">'


def side_by_side(parts: Iterable[str]) -> str:
    return f'<div class="row">{"".join(f"<div>{part}</div>" for part in parts)}</div>'


def section(title: str, *parts: str) -> str:
    return f"<section>{tag('h2', title)}{''.join(parts)}</section>"
