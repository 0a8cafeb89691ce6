"""Which rows to ask next, and why."""

import numpy as np

from rashowidgets.active.checks.reserve import SPOT_CHECK, Reserve
from rashowidgets.active.people.team import SECOND_OPINION, second_opinions
from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.store.labels import OPEN, SKIPPED, LabelStore

SKIPPED_BEFORE = "skipped before"


def next_rows(
    store: LabelStore,
    reserve: Reserve,
    pool: Pool,
    refit: Refit,
    n: int,
    held: list[int],
    overlap: float,
    after: int | None = None,
) -> dict[int, str]:
    """Up to ``n`` rows with their reasons. This changes nothing.

    The rows that others hold are dealt only when no other is left. The row ``after`` is taken to
    be answered already.
    """
    pending = [] if after is None else [after]
    is_free = pool.unlike(held) if held else np.ones(len(store.status), dtype=bool)
    is_free[pending] = False
    is_open = store.status == OPEN
    is_open[pending] = False
    n = min(n, len(is_open))
    wants_overlap = is_open.any() and not reserve.n_requested()
    again = second_opinions(
        store, overlap * wants_overlap, n, pool.tiebreaks, is_free, bool(pending)
    )
    is_open = is_open & is_free if (is_open & is_free).any() else is_open
    asked = list(_new_rows(store, reserve, pool, refit, n - len(again), is_open, pending).items())
    for turn, row in again.items():
        if turn <= len(asked):
            asked.insert(turn, (row, SECOND_OPINION))
    return dict(asked)


def _new_rows(
    store: LabelStore,
    reserve: Reserve,
    pool: Pool,
    refit: Refit,
    n: int,
    is_open: np.ndarray,
    pending: list[int],
) -> dict[int, str]:
    """Distinct rows: those unlike any answered one, then copies of those, then skipped rows."""
    answered = [*store.verdicts, *pending]
    if not is_open.any():
        skipped = np.array(
            [row for row in answered if store.status[row] == SKIPPED], dtype=np.int64
        )
        skipped = skipped[~np.isin(skipped, pending)]
        return dict.fromkeys(pool.distinct(skipped)[:n].tolist(), SKIPPED_BEFORE)

    waiting, unreserved = reserve.waiting(), is_open & ~reserve.mask()
    waiting = waiting[is_open[waiting]]
    # Checks that the user asked for follow the order strictly, so that they narrow the interval.
    n_requested = min(n, max(reserve.n_requested() - len(pending), 0))
    asked = dict.fromkeys(pool.distinct(waiting)[:n_requested].tolist(), SPOT_CHECK)
    turns = reserve.schedule(min(n, len(is_open)) + len(pending))[len(pending) :]
    for avoided in (answered, []):
        if len(asked) == n:
            break
        allowed = pool.unlike([*avoided, *asked])
        checks = pool.distinct(waiting[allowed[waiting]])
        due = checks[: sum(turns[len(asked) :])]
        wanted = unreserved & allowed & pool.unlike(due) if len(due) else unreserved & allowed
        picks = pool.pick(refit, n - len(asked) - len(due), wanted, answered, len(store.classes))
        spare = checks[len(due) :]
        if len(asked) + len(due) + len(picks) < n:  # Only the reserve is left.
            due = np.concatenate([due, spare[pool.unlike(list(picks))[spare]]])
        queues = [list(picks.items())[::-1], [(row, SPOT_CHECK) for row in due[:n].tolist()][::-1]]
        while len(asked) < n and any(queues):
            is_check = turns[len(asked)]
            row, reason = (queues[is_check] or queues[not is_check]).pop()
            asked[row] = reason
    return asked
