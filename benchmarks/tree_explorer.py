"""How long the tree explorer's kernel takes to bring every view up to date, on huge sets."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median_low

import rashowidgets as rw
from benchmarks.harness import Timing, measure, print_table, sized
from rashowidgets.widgets.views.icicle import IcicleView


def searches() -> Iterator[tuple[str, rw.RashomonTreeClassifier]]:
    X, y = rw.datasets.load_boston()
    boston = rw.RashomonTreeClassifier(0.01, 0.06, False, sized(5, 2), True, binning="quantiles")
    yield "Boston, 80 rows, depth 5", boston.fit(X[:480:6], y[:480:6])
    credit = rw.RashomonTreeClassifier(0.003, 0.015, max_depth=sized(4, 2))
    yield "Credit, 4,454 rows, depth 4", credit.fit(*rw.datasets.load_credit())


def timings(name: str, search: rw.RashomonTreeClassifier) -> list:
    explorer = rw.explore(search).wait()

    def slide() -> None:
        explorer.epsilon -= search.epsilon_ / 60

    def drill() -> None:
        explorer.find(IcicleView).act("segment", at=0)

    def settle(action: Callable[[], object]) -> Timing:
        explorer.reset()
        explorer.wait()
        return measure(lambda: (action(), explorer.wait()), repeats=1)

    laps = []
    for action in (slide, drill, partial(explorer.filter, min_leaf=3)):
        wall, cpu = median_low(settle(action)[:2] for _ in range(sized(3, 1)))
        laps.append(f"{1000 * wall:,.0f} ({1000 * cpu:,.0f})")
    explorer.close()
    return [name, f"{search.models_.count:,}", *laps]


def main() -> None:
    header = ["Set", "Trees", "Slider step, ms (CPU)", "Drill in", "Smallest leaf"]
    print_table(header, (timings(*case) for case in searches()))


if __name__ == "__main__":
    main()
