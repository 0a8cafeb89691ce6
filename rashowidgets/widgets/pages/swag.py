"""The pages of a SWAG search."""

from functools import partial

from rashowidgets.models import MAX_LISTED, Model, ModelSet
from rashowidgets.plots import swag as plot
from rashowidgets.swag.base import BaseSwag
from rashowidgets.swag.studies.sequential import FEWEST_FOR_YES
from rashowidgets.swag.studies.significance import describe_cost, describe_duration
from rashowidgets.widgets.explorer import Panels
from rashowidgets.widgets.panels import DetailPanel, ErrorPanel, NetworkPanel, TablePanel
from rashowidgets.widgets.swag import SwagExplorer
from rashowidgets.widgets.swag.panels import ChancePanel, FrontPanel

STAND_IN_LOSS = 0.1  # the share of a model's gain over using no variable that a swap may lose
FELT_SECONDS = 10  # from which a button says how long it takes


def models_page(explorer: SwagExplorer) -> Panels:
    link, search = explorer.link, explorer.search
    _offer_pools(explorer)
    marks = [*plot.curves(search), *plot.reference_rule(search)]
    return [
        ErrorPanel(link, behind=plot.evaluated_dots(search), marks=marks),
        NetworkPanel(link),
        TablePanel(link, MAX_LISTED),
        DetailPanel(link, MAX_LISTED, partial(_good_enough, search)),
    ]


def costs_page(explorer: SwagExplorer) -> Panels:
    search = explorer.search
    return [] if search.costs is None else [FrontPanel(explorer.link, search.cost_front())]


def chance_page(explorer: SwagExplorer) -> Panels:
    each = explorer.search.fit_seconds_
    seconds = each * FEWEST_FOR_YES
    label = "Test against chance" + f" ({describe_duration(seconds)})" * (seconds >= FELT_SECONDS)
    hint = describe_cost(each)
    explorer.toolbar.button("significance", label, explorer.test_significance, hint=hint)
    return [ChancePanel()]


def _offer_pools(explorer: SwagExplorer) -> None:
    """A menu of the sets that the threshold and the brush may select from."""
    link, search, toolbar = explorer.link, explorer.search, explorer.toolbar
    pools: dict[str, ModelSet] = {
        "all that were tried": search.candidates_,
        "the best of each size": search.library_,
    }
    if link.models is not search.candidates_:
        pools["the final set"] = link.models

    def show(_: object = None) -> None:
        for name, pool in pools.items():
            if pool is link.models:
                toolbar["pool"] = name

    toolbar.choice(
        "pool",
        "Models",
        list(pools),
        lambda name: link.narrow(pools[name]),
        hint="The models that the error limit and the brush apply to",
    )
    link.observe(show, "current")
    show()


def _good_enough(search: BaseSwag, model: Model) -> float:
    baseline = search.baseline_error_
    gain = 0 if baseline is None else max(0, baseline - model.error)
    return float(max(search.threshold_, model.error + STAND_IN_LOSS * gain))
