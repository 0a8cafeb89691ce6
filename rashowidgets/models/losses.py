"""The one rule by which models are judged, unless the user names another.

It is the squared error: of the prediction for a quantity, and of the probabilities for classes,
where it is called the Brier score. As a proper score it sees a risk move from 2% to 20%, which
a count of mistakes does not, so it needs no exception for a rare class.
"""

import numpy as np

from rashowidgets.table import Schema


def squared_errors(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's loss, from `Model.scores` and the class codes or values.

    As in scikit-learn's ``brier_score_loss``, two classes count one column and more count all.
    """
    if scores.ndim == 1:
        return np.square(scores - truth)
    if scores.shape[1] == 2:
        return np.square(scores[:, 1] - truth)
    own = scores[np.arange(len(scores)), truth.astype(np.intp)]
    return np.einsum("ij,ij->i", scores, scores) - 2 * own + 1


def mean_over_copies(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's mean loss, from the scores of several copies of the rows, one after another."""
    n_copies = len(scores) // len(truth)
    return squared_errors(scores, np.tile(truth, n_copies)).reshape(n_copies, -1).mean(axis=0)


def squared_error_name(schema: Schema) -> str:
    return "mean squared error" if schema.classes is None else "Brier score"
