"""Statistical rules on public data, as the papers' empirical problem."""

import pytest
from harness import ROOT, by_expectations

from tests.cli.applicants import ON_TRAINING, run

pytestmark = pytest.mark.slow


def train_and_test(proviso, data, rules, *options):
    model = ["-o", "m.pvm", "--threads", 1, *ON_TRAINING]
    rules = ROOT / "examples/adult" / rules
    trained = run(proviso, "train", rules, data("adult/train.csv.gz"), *model, *options)
    return trained, run(proviso, "eval", "m.pvm", data("adult/test.csv"), status=by_expectations)[
        "accuracy"
    ]


@pytest.mark.parametrize(("gap", "least"), [(0.05, 0.838), (0.01, 0.828)])
def test_adult_parity(proviso, data, gap, least):
    trained, accuracy = train_and_test(proviso, data, "parity.req", "--set", f"most={gap}")
    assert trained["expectations"][0]["value"] <= gap
    assert accuracy >= least


@pytest.mark.exhaustive
@pytest.mark.parametrize("learner", ["logistic", "mlp"])
def test_adult_swap(proviso, data, learner):
    plain, before = train_and_test(
        proviso, data, "swap.req", "--learner", learner, "--set", "most=99"
    )
    blind, after = train_and_test(proviso, data, "swap.req", "--learner", learner)
    assert blind["expectations"][0]["value"] <= 0.01 < plain["expectations"][0]["value"]
    assert before - after < 0.01


def test_compas_even_odds(proviso, data):
    rules = ROOT / "examples/compas/even_odds.req"
    trained = run(proviso, "train", rules, data("compas/train.csv"), "-o", "m.pvm", *ON_TRAINING)
    false_alarms, recall, errors = (entry["value"] for entry in trained["expectations"])
    assert false_alarms <= 0.03 and recall <= 0.03 and errors <= 0.38


def test_covertype_recall_floors(proviso, data):
    rules = """
    use quality
    labels cover_type: spruce_fir, lodgepole_pine, ponderosa_pine, cottonwood_willow, aspen,
      douglas_fir, krummholz
    rule floor for kind in labels: expect recall(kind) >= 60%
    """
    rows = data("covertype/train.csv")
    trained = run(
        proviso, "train", proviso.write("r.req", rules), rows, "-o", "m.pvm", *ON_TRAINING
    )
    assert min(entry["plain_value"] for entry in trained["expectations"]) < 0.6
    confusion = run(proviso, "eval", "m.pvm", rows)["confusion"]
    assert all(confusion[kind][kind] >= 0.6 * 2160 for kind in range(7))
