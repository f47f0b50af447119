"""The ACAS Xu example, against the published table of properties and the real network."""

import csv
import subprocess
import sys

import numpy as np
from harness import ROOT

EXAMPLE = ROOT / "examples/acas_xu"
RULES = EXAMPLE / "acas_xu.req"
INPUTS = ["rho", "theta", "psi", "v_own", "v_int"]
ADVISORIES = ["coc", "weak_left", "weak_right", "strong_left", "strong_right"]


def test_enforce_mends_property_8_and_nothing_else(proviso, data):
    script = [sys.executable, EXAMPLE / "encounters.py", data("acas_xu"), proviso.folder]
    subprocess.run([*script, "--property", "8"], check=True)
    costs = np.load(proviso.folder / "costs.npy")
    breaking = costs.argmin(axis=1) > 1
    assert 5 <= breaking.sum() <= 40

    raw = proviso.json("verify", RULES, "encounters.csv", "--predictions", "raw.csv", status=1)
    assert raw["breaches"] == raw["by_rule"]["property_8"] == breaking.sum()

    scores = ["--scores", "costs.npy", "--scores-are", "costs"]
    scores += ["--classes", "coc,weak_left,weak_right,strong_left,strong_right"]
    proviso("enforce", RULES, "encounters.csv", *scores, "-o", "safe.csv")
    mended = proviso.json("verify", RULES, "encounters.csv", "--predictions", "safe.csv")
    assert (mended["rows"], mended["breaches"]) == (50_000, 0)
    with open(proviso.folder / "safe.csv") as file:
        safe = np.array([ADVISORIES.index(row["prediction"]) for row in csv.DictReader(file)])
    assert ((safe != costs.argmin(axis=1)) == breaking).all()
    assert (safe == costs[:, :2].argmin(axis=1)).all()


def covers(networks, network):
    if networks.startswith("all but"):
        return network not in networks.split()
    return network == networks


def test_the_rules_are_the_published_boxes(proviso, data):
    with open(data("acas_xu/properties.csv")) as file:
        boxes = [box for box in csv.DictReader(file) if box["forbidden_advisories"]]
    ends = np.array(
        [[[box[f"{name}_{end}"] for name in INPUTS] for end in ("min", "max")] for box in boxes],
        dtype=float,
    )
    # Corners of each box, some a hair outside it.
    random = np.random.default_rng(0)
    corners = np.where(random.random((600, *ends[:, 0].shape)) < 0.5, ends[:, 0], ends[:, 1])
    points = corners + random.choice([0, 1e-7, -1e-7], corners.shape, p=[0.8, 0.1, 0.1])
    points = points.reshape(-1, 5).clip([0, -4, -4, 100, 0], [62000, 4, 4, 1200, 1200])
    networks = random.choice(["1_1", "1_7", "1_9", "2_9", "3_3", "4_5"], len(points))
    rows = [
        ",".join(map(str, [name, *point]))
        for name, point in zip(networks, points.tolist(), strict=True)
    ]
    proviso.write("rows.csv", "\n".join([",".join(["network", *INPUTS]), *rows, ""]))

    expected = np.ones((len(points), len(ADVISORIES)), dtype=bool)
    for box, (low, high) in zip(boxes, ends, strict=True):
        inside = ((points >= low) & (points <= high)).all(axis=1)
        inside &= [covers(box["networks"], network) for network in networks]
        assert inside.sum() > 20
        expected &= ~np.outer(inside, np.isin(ADVISORIES, box["forbidden_advisories"].split()))
    proviso("mask", RULES, "rows.csv", "-o", "allowed.npy")
    assert (np.load(proviso.folder / "allowed.npy") == expected).all()
