"""The sets of models that vote on which row to label next."""

from typing import Any

from rashowidgets.active.committees.base import Committee
from rashowidgets.active.committees.blend import TreeCommittee
from rashowidgets.active.committees.forest import ForestCommittee, RandomRows
from rashowidgets.active.committees.searches import SearchCommittee, TopTrees, UniqueTrees
from rashowidgets.models.method import all_methods
from rashowidgets.runtime.notices import name_some

NAMES = ("trees", "top", "unique", "forest", "random")


def make_committee(committee: Any, k: int = 100, seed: int = 0) -> Committee:
    """The committee for a name, or for an estimator that yields a `ModelSet`."""
    match committee:
        case Committee():
            return committee
        case "trees":
            return TreeCommittee()
        case "top":
            return TopTrees(k)
        case "unique":
            return UniqueTrees(k)
        case "forest":
            return ForestCommittee()
        case "random":
            return RandomRows()
        case str() if committee in (searches := all_methods()):
            search = searches[committee].estimator("classification")
            if "random_state" in search.get_params():
                search.set_params(random_state=seed)
            return SearchCommittee(search)
    if hasattr(committee, "fit") and not isinstance(committee, type):
        return SearchCommittee(committee)
    names = name_some(dict.fromkeys([*NAMES, *all_methods()]), 30)
    raise ValueError(
        f"committee must be one of {names}, or an estimator whose fit sets `models_`, not"
        f" {committee!r}."
    )
