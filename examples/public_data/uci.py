"""Sets from the UCI Machine Learning Repository."""

import gzip
import subprocess
from pathlib import Path

from .layout import (
    DataSet,
    Originals,
    read_csv,
    shuffle_as_numpy,
    spell_out,
    split_lines,
    write_split,
    write_table,
)

ARCHIVE = "https://archive.ics.uci.edu/ml/machine-learning-databases"

AREAS = ["rawah", "neota", "comanche_peak", "cache_la_poudre"]
COVERS = "spruce_fir lodgepole_pine ponderosa_pine cottonwood_willow aspen douglas_fir krummholz"
# Each soil type's ecological land unit. Its first digit is a climate, and its second a geology.
LAND_UNITS = """2702 2703 2704 2705 2706 2717 3501 3502 4201 4703 4704 4744 4758 5101 5151 6101 6102
    6731 7101 7102 7103 7201 7202 7700 7701 7702 7709 7710 7745 7746 7755 7756 7757 7790 8703 8707
    8708 8771 8772 8776"""
CLIMATES = {
    "2": "lower_montane",
    "3": "montane_dry",
    "4": "montane",
    "5": "montane_dry_and_montane",
    "6": "montane_and_subalpine",
    "7": "subalpine",
    "8": "alpine",
}
GEOLOGIES = {
    "1": "alluvium",
    "2": "glacial",
    "5": "mixed_sedimentary",
    "7": "igneous_and_metamorphic",
}


def covertype(files: Originals, folder: Path) -> None:
    header = """elevation aspect slope horizontal_distance_to_hydrology
        vertical_distance_to_hydrology horizontal_distance_to_roadways hillshade_9am hillshade_noon
        hillshade_3pm horizontal_distance_to_fire_points wilderness_area soil_type cover_type"""
    covers = dict(enumerate(COVERS.split(), 1))
    rows = []
    for line in gzip.decompress(files["covtype.data.gz"]).decode().split():
        cells = line.split(",")
        area, soil = cells[10:14].index("1"), cells[14:54].index("1") + 1
        rows.append([*cells[:10], AREAS[area], soil, covers[int(cells[54])]])
    write_table(folder / "train.csv", header, rows[:15_120])
    write_table(folder / "test.csv.gz", header, rows[15_120:])
    write_table(
        folder / "soil_types.csv",
        "soil_type elu_code climatic_zone geologic_zone",
        (
            [n, unit, CLIMATES[unit[0]], GEOLOGIES[unit[1]]]
            for n, unit in enumerate(LAND_UNITS.split(), 1)
        ),
    )


def adult(files: Originals, folder: Path) -> None:
    header = """age workclass fnlwgt education education_num marital_status occupation relationship
        race sex capital_gain capital_loss hours_per_week native_country income"""
    (folder / "original").mkdir()
    for name, converted in [("adult.data", "train.csv.gz"), ("adult.test", "test.csv")]:
        (folder / "original" / f"{name}.gz").write_bytes(gzip.compress(files[name], mtime=0))
        rows = (row for row in split_lines(files[name]) if not row[0].startswith("|"))
        cleaned = (["" if cell == "?" else cell.removesuffix(".") for cell in row] for row in rows)
        write_table(folder / converted, header, cleaned)


COLOURS = """n=brown b=buff c=cinnamon g=gray r=green p=pink u=purple e=red w=white y=yellow k=black
    h=chocolate o=orange"""
STALK_SURFACES = "f=fibrous y=scaly k=silky s=smooth"
MUSHROOM_CODES = {
    "cap_shape": "b=bell c=conical x=convex f=flat k=knobbed s=sunken",
    "cap_surface": "f=fibrous g=grooves y=scaly s=smooth",
    "cap_color": COLOURS,
    "bruises": "t=yes f=no",
    "odor": "a=almond l=anise c=creosote y=fishy f=foul m=musty n=none p=pungent s=spicy",
    "gill_attachment": "a=attached d=descending f=free n=notched",
    "gill_spacing": "c=close w=crowded d=distant",
    "gill_size": "b=broad n=narrow",
    "gill_color": COLOURS,
    "stalk_shape": "e=enlarging t=tapering",
    "stalk_root": "b=bulbous c=club u=cup e=equal z=rhizomorphs r=rooted ?=",
    "stalk_surface_above_ring": STALK_SURFACES,
    "stalk_surface_below_ring": STALK_SURFACES,
    "stalk_color_above_ring": COLOURS,
    "stalk_color_below_ring": COLOURS,
    "veil_type": "p=partial u=universal",
    "veil_color": COLOURS,
    "ring_number": "n=none o=one t=two",
    "ring_type": "c=cobwebby e=evanescent f=flaring l=large n=none p=pendant s=sheathing z=zone",
    "spore_print_color": COLOURS,
    "population": "a=abundant c=clustered n=numerous s=scattered v=several y=solitary",
    "habitat": "g=grasses l=leaves m=meadows p=paths u=urban w=waste d=woods",
    "edibility": "e=edible p=poisonous",
}


def mushroom(files: Originals, folder: Path) -> None:
    rows = split_lines(files["agaricus-lepiota.data"])
    spelt = [spell_out([*row[1:], row[0]], MUSHROOM_CODES) for row in rows]
    write_split(folder, list(MUSHROOM_CODES), spelt)


def car(files: Originals, folder: Path) -> None:
    header = "buying maint doors persons lug_boot safety acceptability"
    write_split(folder, header, split_lines(files["car.data"]))


def nursery(files: Originals, folder: Path) -> None:
    header = "parents has_nurs form children housing finance social health decision"
    write_split(folder, header, split_lines(files["nursery.data"]))


def letter(files: Originals, folder: Path) -> None:
    header = """x_box y_box width high onpix x_bar y_bar x2bar y2bar xybar x2ybr xy2br x_ege xegvy
        y_ege yegvx letter"""
    rows = [[*row[1:], row[0]] for row in split_lines(files["letter-recognition.data"])]
    write_table(folder / "train.csv", header, rows[:16_000])
    write_table(folder / "test.csv", header, rows[16_000:])


CREDIT_CODES = {
    "checking_status": "A11=lt_0 A12=0_to_200 A13=ge_200 A14=none",
    "duration_months": "",
    "credit_history": """A30=none_or_all_paid A31=all_paid_this_bank A32=existing_paid
        A33=past_delay A34=critical_or_other_credits""",
    "purpose": """A40=new_car A41=used_car A42=furniture_equipment A43=radio_tv A44=appliances
        A45=repairs A46=education A47=vacation A48=retraining A49=business A410=other""",
    "credit_amount": "",
    "savings": "A61=lt_100 A62=100_to_500 A63=500_to_1000 A64=ge_1000 A65=unknown_or_none",
    "employment_since": "A71=unemployed A72=lt_1 A73=1_to_4 A74=4_to_7 A75=ge_7",
    "installment_rate": "",
    "personal_status_sex": """A91=male_divorced_separated A92=female_divorced_separated_married
        A93=male_single A94=male_married_widowed A95=female_single""",
    "other_debtors": "A101=none A102=co_applicant A103=guarantor",
    "residence_since": "",
    "property": """A121=real_estate A122=savings_or_life_insurance A123=car_or_other
        A124=unknown_or_none""",
    "age": "",
    "other_installment_plans": "A141=bank A142=stores A143=none",
    "housing": "A151=rent A152=own A153=for_free",
    "existing_credits": "",
    "job": """A171=unemployed_or_unskilled_nonresident A172=unskilled_resident A173=skilled
        A174=management_or_self_employed""",
    "dependents": "",
    "telephone": "A191=no A192=yes",
    "foreign_worker": "A201=yes A202=no",
    "credit_risk": "1=good 2=bad",
}


def german_credit(files: Originals, folder: Path) -> None:
    rows = [spell_out(row, CREDIT_CODES) for row in split_lines(files["german.data"], None)]
    write_split(folder, list(CREDIT_CODES), rows)


# The archive has only an .xls workbook, so this is a copy of its cells as CSV.
CARD_HOLDERS = (
    "https://raw.githubusercontent.com/manu4xever/UCI_credit_card/"
    "e9bb36562edd9259cfe561abb87c539a52267506/UCI_Credit_Card.csv"
)


def credit_default(files: Originals, folder: Path) -> None:
    """Codes that the makers do not explain become missing."""
    months = [f"{stem}{month}" for stem in ["pay_", "bill_amt", "pay_amt"] for month in range(1, 7)]
    codes = {
        "limit_bal": "",
        "sex": "1=male 2=female",
        "education": "1=graduate_school 2=university 3=high_school 4=other 0= 5= 6=",
        "marriage": "1=married 2=single 3=other 0=",
        "age": "",
        **dict.fromkeys(months, ""),
        "defaulted": "0=no 1=yes",
    }
    # Round amounts are written as 5.00E+05.
    rows = [
        [f"{float(cell):.0f}" for cell in row[1:]]
        for row in read_csv(files["UCI_Credit_Card.csv"])[1:]
    ]
    write_split(folder, list(codes), [spell_out(row, codes) for row in rows], shuffle_as_numpy)


def shuttle(files: Originals, folder: Path) -> None:
    codes = {f"a{number}": "" for number in range(1, 10)}
    codes["state"] = "1=rad_flow 2=fpv_close 3=fpv_open 4=high 5=bypass 6=bpv_close 7=bpv_open"
    # Python cannot read the old `compress` format, and gzip can.
    unpacked = subprocess.run(["gzip", "-dc"], input=files["shuttle.trn.Z"], capture_output=True)
    if unpacked.returncode:
        raise ValueError("shuttle.trn.Z cannot be unpacked")
    for name, content in [("train.csv", unpacked.stdout), ("test.csv", files["shuttle.tst"])]:
        write_table(
            folder / name,
            list(codes),
            (spell_out(row, codes) for row in split_lines(content, None)),
        )


def thyroid(files: Originals, folder: Path) -> None:
    header = """age sex on_thyroxine query_on_thyroxine on_antithyroid_medication sick pregnant
        thyroid_surgery i131_treatment query_hypothyroid query_hyperthyroid lithium goitre tumor
        hypopituitary psych tsh t3 tt4 t4u fti diagnosis"""
    diagnoses = {"1": "primary_hypothyroid", "2": "compensated_hypothyroid", "3": "normal"}
    # The published values were divided by these, to lie between 0 and 1.
    scales = {0: 100, 16: 1000, 17: 100, 18: 1000, 19: 10, 20: 1000}

    def restore(row: list[str]) -> list[object]:
        cells = [
            round(float(cell) * scales[i], 6) if i in scales else cell
            for i, cell in enumerate(row[:-1])
        ]
        return [*cells, diagnoses[row[-1]]]

    for part in ["train", "test"]:
        rows = split_lines(files[f"ann-{part}.data"], None)
        write_table(folder / f"{part}.csv", header, map(restore, rows))


def urls(folder: str, *names: str) -> list[str]:
    return [f"{ARCHIVE}/{folder}/{name}" for name in names]


SETS = [
    DataSet(
        "covertype",
        "Blackard, Dean and Anderson; copyright Jock A. Blackard and Colorado State University",
        urls("covtype", "covtype.data.gz"),
        covertype,
    ),
    DataSet("adult", "Becker and Kohavi", urls("adult", "adult.data", "adult.test"), adult),
    DataSet("mushroom", "Jeff Schlimmer", urls("mushroom", "agaricus-lepiota.data"), mushroom),
    DataSet("car", "Bohanec and Rajkovič", urls("car", "car.data"), car),
    DataSet("nursery", "Rajkovič, Bohanec and others", urls("nursery", "nursery.data"), nursery),
    DataSet(
        "letter", "David J. Slate", urls("letter-recognition", "letter-recognition.data"), letter
    ),
    DataSet("german_credit", "Hans Hofmann", urls("statlog/german", "german.data"), german_credit),
    DataSet("credit_default", "I-Cheng Yeh", [CARD_HOLDERS], credit_default),
    DataSet(
        "shuttle",
        "NASA, through Jason Catlett",
        urls("statlog/shuttle", "shuttle.trn.Z", "shuttle.tst"),
        shuttle,
    ),
    DataSet(
        "thyroid",
        "the Garvan Institute, Ross Quinlan and Randolf Werner",
        urls("thyroid-disease", "ann-train.data", "ann-test.data"),
        thyroid,
    ),
]
