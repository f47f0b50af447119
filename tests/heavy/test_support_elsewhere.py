"""The rows of docs/commands.md that need a large package."""

import lightgbm
import proviso as pv
import pytest
import torch

from tests.support_table import FEATURES, HEAVY_WAYS, PROBE, TRAIN, try_row, write_rules

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")


def by_objective(rules, request):
    goal = pv.Objective(rules, TRAIN, TRAIN.y)
    options = {**goal.lightgbm_params, "num_leaves": 4, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(TRAIN[FEATURES], goal.y), 80)
    return pv.Verified(booster, rules, classes=rules.labels).predict(PROBE)


def by_loss(rules, request):
    torch.manual_seed(0)
    x, probe = (torch.tensor(rows[["x", "z"]].to_numpy("float32")) for rows in (TRAIN, PROBE))
    network, loss = torch.nn.Linear(2, 2), pv.torch.Loss(rules, TRAIN, TRAIN.y)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.1)
    truth, kept = torch.tensor((TRAIN.y == "b").to_numpy("int64")), []
    for _ in range(40):
        for rows in torch.randperm(len(x)).split(125):
            optimiser.zero_grad()
            loss(network(x[rows]), rows).backward()
            optimiser.step()
        if loss.step(network(x)):
            kept.append(
                (
                    torch.nn.functional.cross_entropy(network(x), truth).item(),
                    network(probe).detach(),
                )
            )
    return rules.enforce(PROBE, min(kept, key=lambda each: each[0])[1], classes=rules.labels)


def by_spark_fit(rules, request):
    return pv.spark.fit(rules, request.getfixturevalue("spark").createDataFrame(TRAIN)).predict(
        PROBE
    )


def by_spark_predict(rules, request):
    model = pv.train(rules, TRAIN, expect_on="training")
    frame = request.getfixturevalue("spark").createDataFrame(PROBE.reset_index(names="id"))
    return pv.spark.predict(model, frame).toPandas().sort_values("id").prediction


WAYS = dict(zip(HEAVY_WAYS, [by_objective, by_loss, by_spark_fit, by_spark_predict], strict=True))


@pytest.mark.parametrize("way", WAYS)
def test_the_table_says_what_happens(way, tmp_path, request):
    def outputs_under(text):
        return WAYS[way](pv.compile(write_rules(tmp_path, text), engine="interpret"), request)

    try_row(way, outputs_under)
