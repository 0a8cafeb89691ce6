from . import datasets as datasets
from . import plots as plots
from .active import ActiveLearner as ActiveLearner
from .active import compare as compare
from .active import simulate as simulate
from .additive import AdditiveClassifier as AdditiveClassifier
from .additive import AdditiveRegressor as AdditiveRegressor
from .export.model_file import load as load
from .export.model_file import save as save
from .files.read import read_table as read_table
from .models import Model as Model
from .models import ModelSet as ModelSet
from .multiplicity import audit as audit
from .projection import ProjectionClassifier as ProjectionClassifier
from .projection import ProjectionRegressor as ProjectionRegressor
from .runtime.notices import Notice as Notice
from .scores import RiskScoreClassifier as RiskScoreClassifier
from .swag import SwagClassifier as SwagClassifier
from .swag import SwagRegressor as SwagRegressor
from .trees import RashomonTreeClassifier as RashomonTreeClassifier
from .trees import RashomonTreeRegressor as RashomonTreeRegressor
from .widgets.explore import explore as explore
from .widgets.labeling import label as label

__version__: str
