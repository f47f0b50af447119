"""One credit_default row at a time from Python, through 100 trees of 31 leaves and ten rules."""

import lightgbm
import proviso

from tests.bench.frame import Bench, clocked, in_turn
from tests.bench.tree_races import read

ROWS = 200
MONTHS = range(1, 6)


def run(bench: Bench) -> None:
    ((X, y),) = read([bench.data("credit_default/train.csv")], "defaulted")
    X = X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})
    trees = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y).booster_
    text = "labels defaulted: 0, 1\nfallback refer\n" + "".join(
        f"input pay_{month}: integer\n"
        f"rule late_{month}: forbid 0 when pay_{month} >= 6\n"
        f"rule early_{month}: forbid 1 when pay_{month} < -1 and pay_1 < 0\n"
        for month in MONTHS
    )
    model = proviso.import_model(proviso.compile(text=text), trees, classes=[0, 1])

    X = X[:ROWS]
    records, arrays = X.to_dict("records"), list(X.to_numpy(float)[:, None])
    frames = [X[at : at + 1] for at in range(ROWS)]
    expected = model.predict(X).tolist()
    bench.agree([model.predict_one(each) for each in records] == expected, "the records' labels")
    bench.agree([model.predict(each)[0] for each in frames] == expected, "the frames' labels")
    times = in_turn(
        7,
        clocked(lambda: [model.predict_one(each) for each in records]),
        clocked(lambda: [trees.predict(each, num_threads=1) for each in arrays]),
        clocked(lambda: [model.predict(each) for each in frames]),
        clocked(lambda: [trees.predict(each, num_threads=1) for each in frames]),
    )
    record, array, frame, theirs = (seconds / ROWS for seconds, _ in times)
    bench.race("`predict_one` on a dict", record, "LightGBM on an array, 1 thread", array, 3)
    bench.race("`predict` on a pandas frame", frame, "LightGBM on that frame, 1 thread", theirs, 3)
