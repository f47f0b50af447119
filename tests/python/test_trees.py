"""The learner `trees`, from Python, on synthetic rows."""

import numpy as np
import pandas as pd
import proviso


def draw(seed):
    x = np.random.default_rng(seed).normal(size=(400, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": (x.prod(axis=1) > 0).astype(int)})


def test_a_frame_says_when_to_stop():
    rules = proviso.compile(text="labels y: 0, 1", engine="interpret")
    new = draw(2)
    model = proviso.train(rules, draw(0), learner="trees", leaves=8, validation=draw(1))
    assert (model.predict(new) == new.y.astype(str)).mean() > 0.9
    misled = proviso.train(rules, draw(0), learner="trees", validation=new.assign(y=1 - new.y))
    assert abs(misled.predict_proba(new) - 0.5).max() < 0.3
