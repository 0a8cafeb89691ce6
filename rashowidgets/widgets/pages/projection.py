"""The pages of a projection search."""

from rashowidgets.widgets.explorer import Panels
from rashowidgets.widgets.panels import NetworkPanel, TablePanel
from rashowidgets.widgets.projection import ProjectionExplorer, panels


def variables_page(explorer: ProjectionExplorer) -> Panels:
    return [panels.VariablesPanel(explorer.link, explorer.toolbar)]


def search_page(explorer: ProjectionExplorer) -> Panels:
    link = explorer.link
    return [panels.CurvePanel(link), panels.InclusionPanel(link), panels.StandInsPanel(link)]


def lookalikes_page(explorer: ProjectionExplorer) -> Panels:
    return panels.SimilarityPanels(explorer.link).panels


def model_page(explorer: ProjectionExplorer) -> Panels:
    return [panels.CoefficientsPanel(explorer.link), panels.DifferencePanel(explorer.link)]


def checks_page(explorer: ProjectionExplorer) -> Panels:
    return [panels.PairsPanel(explorer.link), panels.CheckPanel(explorer.link)]


def network_page(explorer: ProjectionExplorer) -> Panels:
    network, table = NetworkPanel(explorer.link), TablePanel(explorer.link)
    network.view.height, table.view.height = 280, 320
    network.view.laptop_height = table.view.laptop_height = None
    return [network, table]
