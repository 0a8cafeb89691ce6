"""The pages that suit any search."""

from rashowidgets.models.search import Search
from rashowidgets.widgets.explorer import Explorer, Panels, SearchExplorer
from rashowidgets.widgets.panels import ValidationPanel, standard_panels


def models_page(explorer: Explorer) -> Panels:
    """Error by size, the network, the table of the selected models, and the chosen one."""
    return standard_panels(explorer.link)


def validation_page(explorer: SearchExplorer) -> Panels:
    """The Validate button and its sentence. The tab appears once there is a result to show."""
    if not isinstance(explorer.search, Search):
        return []
    link, search = explorer.link, explorer.search
    return [ValidationPanel(link, search, explorer.toolbar, explorer.run, explorer.remark)]
