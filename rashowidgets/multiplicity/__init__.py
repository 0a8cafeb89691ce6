"""The audit: where equally good models conflict, and what holds for all of them."""

from rashowidgets.multiplicity.comparison import SideBySide
from rashowidgets.multiplicity.fairness.alternative import Alternative
from rashowidgets.multiplicity.intake import audit
from rashowidgets.multiplicity.judgment import Judgment
from rashowidgets.multiplicity.report import AuditReport

__all__ = ["Alternative", "AuditReport", "Judgment", "SideBySide", "audit"]
