"""scikit-learn estimators: Proviso's own learners, and rules around any other."""

from proviso.estimators._classifier import Classifier
from proviso.estimators._verified import Verified

__all__ = ["Classifier", "Verified"]

# Pickles name a class by its module, and this one will not move.
Classifier.__module__ = Verified.__module__ = __name__
