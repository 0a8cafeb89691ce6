"""The pages of a set of trees. Most show the chosen tree beside a view of the whole set."""

from rashowidgets.runtime.words import capitalized
from rashowidgets.widgets.explorer import Panels
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.panels import ErrorPanel, HeldOutPanel, NetworkPanel, TablePanel
from rashowidgets.widgets.trees import TreeExplorer
from rashowidgets.widgets.trees.epsilon import EpsilonPanel
from rashowidgets.widgets.trees.filters import FiltersPanel
from rashowidgets.widgets.trees.groups import GroupsPanel
from rashowidgets.widgets.trees.overview import OverviewPanel
from rashowidgets.widgets.trees.pins import ChosenPanel, PinsPanel
from rashowidgets.widgets.trees.subgroups import SubgroupsPanel


def filters_page(explorer: TreeExplorer) -> Panels:
    return [FiltersPanel(explorer.link, explorer.trees, explorer.shared(_epsilon).slider)]


def network_page(explorer: TreeExplorer) -> Panels:
    network = NetworkPanel(explorer.link, width=460)
    network.view.height = network.view.laptop_height = 300
    return [network, explorer.shared(_chosen)]


def subgroups_page(explorer: TreeExplorer) -> Panels:
    chosen = explorer.shared(_chosen)
    return [SubgroupsPanel(explorer.link, explorer.test, chosen, explorer.run), chosen]


def first_splits_page(explorer: TreeExplorer) -> Panels:
    return [OverviewPanel(explorer.link, explorer.trees, explorer.run), explorer.shared(_chosen)]


def size_page(explorer: TreeExplorer) -> Panels:
    errors = ErrorPanel(explorer.link, width=0)
    errors.view.height = errors.view.laptop_height = 215
    return [Panel("", explorer.shared(_epsilon), errors, width=460), explorer.shared(_chosen)]


def patterns_page(explorer: TreeExplorer) -> Panels:
    return [GroupsPanel(explorer.link, explorer.run), explorer.shared(_chosen)]


def list_page(explorer: TreeExplorer) -> Panels:
    name, titles = explorer.trees.objective.error_name, {}
    if name != "error rate":  # which then has a column of its own
        name = name.removesuffix(" rate").removeprefix("mean ")
        titles = {"error": capitalized(name), "test_error": f"Test {name}"}
    hidden = ("depth", "objective") if titles else ()  # to leave room for the variables
    table = TablePanel(explorer.link, most=200, width=460, titles=titles, hidden=hidden)
    table.view.height = table.view.laptop_height = 340
    return [table, explorer.shared(_chosen)]


def pinned_page(explorer: TreeExplorer) -> Panels:
    return [explorer.shared(_pins)]


def held_out_page(explorer: TreeExplorer) -> Panels:
    if explorer.test is None:
        return []
    tested = HeldOutPanel(explorer.link)
    tested.view.height = 345
    return [tested, explorer.shared(_chosen)]


def _epsilon(explorer: TreeExplorer) -> EpsilonPanel:
    search = explorer.search
    if search is explorer.trees:
        return EpsilonPanel(explorer.link, None)
    unit = (search.best_objective_ or 1.0) if search.relative else 1.0
    return EpsilonPanel(explorer.link, search.epsilon_, unit)


def _pins(explorer: TreeExplorer) -> PinsPanel:
    return PinsPanel(explorer.link, explorer.test)


def _chosen(explorer: TreeExplorer) -> ChosenPanel:
    return ChosenPanel(explorer.link, explorer.shared(_pins), explorer.run, explorer.pin)
