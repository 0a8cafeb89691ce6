"""A selection of models, in plain sentences."""

from rashowidgets.models import ModelSet
from rashowidgets.models.estimators.stored import StoredModel
from rashowidgets.models.summaries import jaccard
from rashowidgets.plots.errors import error_format
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import capitalized
from rashowidgets.widgets import leaks
from rashowidgets.widgets.selection import Counts

# Models are called about equally good if their errors span at most this share of what the best of
# them gains over using no variable.
EQUAL_SHARE = 1 / 3
_NAMED_LETTERS = 40
_EXACT_JACCARD, _SAMPLED_JACCARD = 1000, 300


def span(low: object, high: object) -> str:
    return str(low) if low == high else f"{low} to {high}"


def headline(counts: Counts, narrowed: bool) -> str:
    """How many models there are, how large, and which variables most of them share."""
    models, origin = counts.models, counts.models.origin
    if not models:
        return "No model matches these filters"
    if not counts.variables and isinstance(models[0], StoredModel):
        return f"{plural(models.count, 'model')}, known only by stored predictions"
    sizes, errors = counts.errors["size"], counts.errors["error"]
    one = "leaf" if origin.size_name == "leaves" else origin.size_name.removesuffix("s")
    unit = one if sizes.max() == 1 else origin.size_name
    subject = f"{plural(models.count, 'model')} of {span(sizes.min(), sizes.max())} {unit}"
    if models.count == 1:
        return f"{subject} matches" if narrowed else f"{subject} stands alone"
    gain = -1 if origin.baseline_error is None else origin.baseline_error - errors.min()
    if narrowed:
        subject += " match"
    elif gain > 0 and errors.max() - errors.min() <= EQUAL_SHARE * gain:
        subject += " are about equally good"
    common = [name for name, n in counts.variables.items() if 2 * n > models.count]
    if not common:
        return f"{subject}; no variable appears in most of them"
    everywhere = counts.variables[common[-1]] == models.count
    who = " and ".join(map(str, common))
    if len(common) > 2 or len(who) > _NAMED_LETTERS:
        who = plural(len(common), "variable")
    verb = "appears" if len(common) == 1 else "appear"
    return f"{subject}; {who} {verb} in {'all' if everywhere else 'most'} of them"


def detail(counts: Counts) -> str:
    """The range of the errors."""
    models = counts.models
    if not models:
        return "Remove a filter, or press Reset."
    errors = counts.errors["error"]
    spec = error_format(errors.median())
    extent = span(format(errors.min(), spec), format(errors.max(), spec))
    measure = capitalized(models.origin.error_name)
    if "error_rate" in (best := models[:1].to_frame()):
        extent += f" (the best gets {percent(best['error_rate'][0])} wrong)"
    return f"{measure} {extent}, which is not the error to expect on new data."


def overlap(models: ModelSet) -> list[str]:
    """How alike the models' variables are, if there are two to compare."""
    most = _EXACT_JACCARD if models.count <= _EXACT_JACCARD else _SAMPLED_JACCARD
    if not models or not (found := jaccard(models, most)):
        return []
    median, low, high = (percent(share, 0) for share in (found.median, found.low, found.high))
    scope = f", {found.scope}" if found.scope else ""
    return [
        f"Two models typically share {median} of their variables "
        f"(from {low} to {high}; the Jaccard index{scope})."
    ]


def warnings(models: ModelSet) -> list[str]:
    """What the reader must know before trusting the set."""
    found, baseline = list(models.origin.notes), models.origin.baseline_error
    if (
        models
        and baseline is not None
        and (best := models.error_counts()["error"].min()) >= baseline
    ):
        spec = error_format(baseline)
        found.append(
            f"No model beats using no variable at all: the best error is {best:{spec}}, against "
            f"{baseline:{spec}}. The variables below may mean nothing."
        )
    return found + leaks.warning(leaks.suspects(models.origin.table))


def notes(models: ModelSet) -> list[str]:
    """What was done to the table."""
    table = models.origin.table
    missing = f"The table has {plural(table.n_missing, 'missing cell')}."
    return [*table.notices, *([missing] if table.n_missing else [])]
