"""The outside model, which knows nothing of the rules: `score.py TRAIN TEST FOLDER`."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict


def features(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.select_dtypes("number").drop(columns="age")


def main() -> None:
    train, test = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
    model = HistGradientBoostingClassifier(max_leaf_nodes=8, random_state=0)
    # The correction must be fitted on scores of rows that the model did not see.
    unseen = cross_val_predict(model, features(train), train["defaulted"], method="predict_proba")
    model.fit(features(train), train["defaulted"])
    for name, scores in (("train", unseen), ("test", model.predict_proba(features(test)))):
        path = Path(sys.argv[3]) / f"{name}_scores.csv"
        pd.DataFrame(scores, columns=model.classes_).to_csv(path, index=False)


if __name__ == "__main__":
    main()
