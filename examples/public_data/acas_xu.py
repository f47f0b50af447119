"""Seven ACAS Xu networks, and the properties of Katz and others ("Reluplex", 2017)."""

import re
from pathlib import Path

from .layout import DataSet, Originals, Row, write_table

NETWORKS = "https://raw.githubusercontent.com/guykatzz/ReluplexCav2017/master/nnet"
NAMES = [
    f"ACASXU_run2a_{pair}_batch_2000.nnet"
    for pair in ["1_1", "1_7", "1_9", "2_1", "2_9", "3_3", "4_5"]
]
ADVISORIES = ["coc", "weak_left", "weak_right", "strong_left", "strong_right"]

PI = 3.141592
ANY_ANGLE = (-PI, PI)
ANY_DISTANCE = (0, 60760)
Range = tuple[float, float]


def box(rho: Range, theta: Range, psi: Range, own: Range, intruder: Range) -> list[float]:
    return [*rho, *theta, *psi, *own, *intruder]


def all_but(*allowed: str) -> str:
    return " ".join(advisory for advisory in ADVISORIES if advisory not in allowed)


def properties() -> list[Row]:
    distant = box((55947.691, 60760), ANY_ANGLE, ANY_ANGLE, (1145, 1200), (0, 60))
    head_on = box((1500, 1800), (-0.06, 0.06), (3.1, PI), (980, 1200), (960, 1200))
    overtaking = box((1500, 1800), (-0.06, 0.06), (0, 0), (1000, 1200), (700, 800))
    near_left = box((250, 400), (0.2, 0.4), (-PI, -3.136592), (100, 400), (0, 400))
    far_left = box((12000, 62000), (0.7, PI), (-PI, -3.136592), (100, 1200), (0, 1200))
    far_right = box((12000, 62000), (-PI, -0.7), (-PI, -3.136592), (100, 1200), (0, 1200))
    anywhere = box(ANY_DISTANCE, ANY_ANGLE, ANY_ANGLE, (100, 1200), (0, 1200))
    behind = box(ANY_DISTANCE, (-PI, -2.356194), (-0.1, 0.1), (600, 1200), (600, 1200))
    near_right = box((2000, 7000), (-0.4, -0.14), (-PI, -3.131592), (100, 150), (0, 150))
    very_far = box((36000, 60760), (0.7, PI), (-PI, -3.131592), (900, 1200), (600, 1200))
    return [
        ["1", "all", *distant, "", "coc_score_at_most_1500"],
        ["2", "2_1 to 5_9", *distant, "", "coc_score_not_largest"],
        ["3", "all but 1_7 1_8 1_9", *head_on, "coc", ""],
        ["4", "all but 1_7 1_8 1_9", *overtaking, "coc", ""],
        ["5", "1_1", *near_left, all_but("strong_right"), ""],
        ["6a", "1_1", *far_left, all_but("coc"), ""],
        ["6b", "1_1", *far_right, all_but("coc"), ""],
        ["7", "1_9", *anywhere, all_but("coc", "weak_left", "weak_right"), ""],
        ["8", "2_9", *behind, all_but("coc", "weak_left"), ""],
        ["9", "3_3", *near_right, all_but("strong_left"), ""],
        ["10", "4_5", *very_far, all_but("coc"), ""],
    ]


def convert(files: Originals, folder: Path) -> None:
    (folder / "networks").mkdir()
    for name in NAMES:
        if not re.match(rb"//|\d+,", files[name]):
            raise ValueError(f"{name} is not a network")
        (folder / "networks" / name).write_bytes(files[name])
    inputs = ["rho", "theta", "psi", "v_own", "v_int"]
    bounds = [f"{name}_{end}" for name in inputs for end in ["min", "max"]]
    header = ["property", "networks", *bounds, "forbidden_advisories", "score_condition"]
    write_table(folder / "properties.csv", header, properties())


SETS = [
    DataSet(
        "acas_xu",
        "Julian, Kochenderfer and others, Stanford University; CC BY 4.0",
        [f"{NETWORKS}/{name}" for name in NAMES],
        convert,
    )
]
