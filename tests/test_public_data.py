"""`make data`: each converter on made-up lines in its makers' format, and downloads from a mock."""

import csv
import functools
import gzip
import http.server
import io
import os
import subprocess
import sys
import tarfile
import threading

import numpy as np
import pytest
from harness import DATA, ROOT

from examples.public_data import acas_xu
from examples.public_data.__main__ import SETS
from examples.public_data.layout import file_name, shuffle_as_numpy


def compress(content):
    """The old .Z format, with a nine-bit code for each byte, which holds for under 256 of them."""
    codes = sum(byte << 9 * at for at, byte in enumerate(content))
    return b"\x1f\x9d\x90" + codes.to_bytes((9 * len(content) + 7) // 8, "little")


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def indicators(size, hot):
    return ",".join("1" if at == hot else "0" for at in range(1, size + 1))


PERSON = "41, ?, 1234, Masters, 14, Divorced, Sales, Unmarried, Other, Female, 0, 0, 38, Peru, >50K"
ADULT = "41,,1234,Masters,14,Divorced,Sales,Unmarried,Other,Female,0,0,38,Peru,>50K"
PATIENT = "0.57 1" + " 0" * 14 + " 0.0031 0.022 0.101 0.093 0.108 2  \n"
THYROID = "57.0,1" + ",0" * 14 + ",3.1,2.2,101.0,0.93,108.0,compensated_hypothyroid"
SENTENCE = (
    "# newdoc id = email-made-up\n# sent_id = email-made-up-0001\n# text = Don't, a@b.org\n"
    "1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tDo\tdo\tAUX\tVB\t_\t0\troot\t_\t_\n"
    "2\tn't\tnot\tPART\tRB\t_\t1\tadvmod\t_\t_\n"
    "2.1\twrite\twrite\tVERB\tVB\t_\t_\t_\t_\t_\n"
    "3\ta@b.org\ta@b.org\tPROPN\tADD\t_\t1\tobj\t_\t_\n\n"
)
WORDS = [
    "1,1,email,,Do,n't,VB,AUX",
    "1,2,email,Do,n't,user@example.com,RB,PART",
    "1,3,email,n't,user@example.com,,ADD,PROPN",
]
GAP = " 1\n 5 2\n" + " ".join(map(str, range(1, 21))) + "\n 31 32 33\n 34 35\n"
DEFENDANT = (
    "id,name,sex,dob,age,age_cat,race,juv_fel_count,decile_score,juv_misd_count,juv_other_count,"
    "priors_count,days_b_screening_arrest,c_charge_degree,c_charge_desc,decile_score,score_text,"
    "v_decile_score,v_score_text,priors_count,two_year_recid\n"
    '1,made up,Male,1980-01-01,33,25 - 45,Other,0,6,1,2,3,,M,"Parking, bad",6,Medium,2,Low,3,1\n'
)

# For each set: the original files, and the lines that follow the header in converted ones.
CASES = {
    "covertype": (
        {
            "covtype.data.gz": gzip.compress(
                f"1,2,3,4,-5,6,7,8,9,10,{indicators(4, 3)},{indicators(40, 40)},7\n".encode()
            )
        },
        {"train.csv": ["1,2,3,4,-5,6,7,8,9,10,comanche_peak,40,krummholz"], "test.csv.gz": []},
    ),
    "adult": (
        {"adult.data": f"{PERSON}\n\n", "adult.test": f"|1x3 Cross validator\n{PERSON}.\n\n"},
        {"train.csv.gz": [ADULT], "test.csv": [ADULT]},
    ),
    "mushroom": (
        {"agaricus-lepiota.data": "p,b,g,c,t,m,a,w,b,h,t,?,f,y,o,e,p,y,t,l,r,c,w\n"},
        {
            "train.csv": [
                "bell,grooves,cinnamon,yes,musty,attached,crowded,broad,"
                "chocolate,tapering,,fibrous,"
                "scaly,orange,red,partial,yellow,two,large,green,clustered,waste,poisonous"
            ]
        },
    ),
    "car": (
        {"car.data": "low,med,5more,2,big,low,good\n"},
        {"train.csv": ["low,med,5more,2,big,low,good"]},
    ),
    "nursery": (
        {"nursery.data": "usual,proper,foster,2,critical,inconv,nonprob,priority,not_recom\n\n"},
        {"train.csv": ["usual,proper,foster,2,critical,inconv,nonprob,priority,not_recom"]},
    ),
    "letter": (
        {"letter-recognition.data": "Q,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"},
        {"train.csv": ["0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,Q"]},
    ),
    "german_credit": (
        {
            "german.data": "A13 9 A31 A410 500 A62 A71 2 A94 A102 3 "
            "A122 44 A142 A153 1 A172 2 A191 A202 2\n"
        },
        {
            "train.csv": [
                "ge_200,9,all_paid_this_bank,other,500,100_to_500,unemployed,2,"
                "male_married_widowed,"
                "co_applicant,3,savings_or_life_insurance,44,stores,for_free,1,unskilled_resident,2,no,no,bad"
            ]
        },
    ),
    "credit_default": (
        {"UCI_Credit_Card.csv": f"ID,...\n1,5.00E+05,2,5,1,30{',-1' * 18},1\n"},
        {"train.csv": [f"500000,female,,married,30{',-1' * 18},yes"]},
    ),
    "shuttle": (
        {
            "shuttle.trn.Z": compress(b"1 2 3 4 -5 6 7 8 9 2\n"),
            "shuttle.tst": "9 8 7 6 5 4 3 2 1 7\n",
        },
        {"train.csv": ["1,2,3,4,-5,6,7,8,9,fpv_close"], "test.csv": ["9,8,7,6,5,4,3,2,1,bpv_open"]},
    ),
    "thyroid": (
        {"ann-train.data": PATIENT, "ann-test.data": PATIENT},
        {"train.csv": [THYROID], "test.csv": [THYROID]},
    ),
    "compas": (
        {"compas-scores-two-years.csv": DEFENDANT},
        {
            "train.csv": [
                'Male,33,25 - 45,Other,0,1,2,3,,misdemeanor,"Parking, bad",6,Medium,2,Low,1'
            ]
        },
    ),
    "banking77": (
        {
            "train.csv": 'text,category\r\n"Hello, bank",greeting\r\n',
            "test.csv": 'text,category\r\n"Bye",end\r\n',
        },
        {"train.csv": ['"Hello, bank",greeting'], "test.csv": ["Bye,end"]},
    ),
    "ewt_pos": (
        {"en_ewt-ud-train.conllu": SENTENCE, "en_ewt-ud-test.conllu": SENTENCE},
        {"train.csv.gz": WORDS, "test.csv": WORDS},
    ),
    "student_projects": (
        {
            "00038-00000007.soi": "# ALTERNATIVE NAME 1: Project 0\n2: 5,1,2,3,4\n",
            "00038-00000007.dat": "Supervisor,Capacity,Projects\n"
            "Supervisor 0,2,10 1\nSupervisor 1,0,2\n",
        },
        {
            "students.csv": ["s0,p4,p0,p1,p2,p3", "s1,p4,p0,p1,p2,p3"],
            "supervisors.csv": ["v0,2", "v1,0"],
            "projects.csv": ["p1,v0", "p2,v1", "p10,v0"],
        },
    ),
    "orlib_assignment": (
        {"gap1.txt": GAP, "gap2.txt": "0", "gap3.txt": "0", "assign100.txt": " 2\n 7 8 9\n 6\n"},
        {
            "gap_jobs.csv": [
                "c52-1,1,1,3,5,7,9,11,13,15,17,19",
                "c52-1,2,2,4,6,8,10,12,14,16,18,20",
            ],
            "gap_instances.csv": ["c52-1,2,31,32,33,34,35,336"],
            "assign100.csv": ["1,7,8", "2,9,6"],
        },
    ),
    "acas_xu": (
        dict.fromkeys(acas_xu.NAMES, "// made up\n1,5,5,5,\n"),
        {f"networks/{acas_xu.NAMES[0]}": ["1,5,5,5,"]},
    ),
    "csv_cases": (
        {
            "csv-spectrum.tar.gz": tarball(
                {"top/csvs/one.csv": b"a\n1\n", "top/package.json": b"{}"}
            ),
            "csv-test-data.tar.gz": tarball({"top/csv/two-crlf.csv": b"a\n2\n"}),
        },
        {"csv_spectrum/one.csv": ["1"], "csv_test_data/two-crlf.csv": ["2\r"]},
    ),
}


def lines_of(path):
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode().split("\n")[:-1]


def convert(name, folder):
    originals = {
        file: text.encode() if isinstance(text, str) else text
        for file, text in CASES[name][0].items()
    }
    assert set(originals) == set(map(file_name, SETS[name].urls))
    SETS[name].convert(originals, folder)


@pytest.mark.parametrize("name", SETS)
def test_converter(name, tmp_path):
    convert(name, tmp_path)
    for file, expected in CASES[name][1].items():
        assert lines_of(tmp_path / file)[1:] == expected


@pytest.mark.parametrize("name", sorted(set(SETS) - {"csv_cases"}))
def test_files_and_columns_are_those_that_examples_read(name, tmp_path, data):
    convert(name, tmp_path)
    assert {path.relative_to(tmp_path) for path in tmp_path.rglob("*")} == {
        path.relative_to(DATA / name) for path in data(name).rglob("*")
    }
    for path in tmp_path.glob("*.csv*"):
        ours, theirs = lines_of(path), lines_of(DATA / name / path.name)
        assert theirs[0].startswith(ours[0])
        if path.stem in ("soil_types", "closed_classes", "properties"):
            assert ours == theirs


def test_the_shuffle_gives_the_split_that_figures_are_quoted_for(tmp_path, data):
    parts = [lines_of(data(f"car/{part}.csv")) for part in ["train", "test"]]
    order = [["vhigh", "high", "med", "low"]] * 2 + [["2", "3", "4", "5more"], ["2", "4", "more"]]
    order += [["small", "med", "big"], ["low", "med", "high"]]
    rows = sorted(
        csv.reader(parts[0][1:] + parts[1][1:]), key=lambda row: list(map(list.index, order, row))
    )
    SETS["car"].convert({"car.data": "\n".join(map(",".join, rows)).encode()}, tmp_path)
    assert [lines_of(tmp_path / f"{part}.csv") for part in ["train", "test"]] == parts


def test_card_holders_are_shuffled_as_numpy_does():
    rows = list(range(1000))
    shuffle_as_numpy(rows)
    assert rows == list(np.random.RandomState(0).permutation(1000))


@pytest.fixture
def fetch(tmp_path):
    """Runs the downloader against a server of this test's own, which serves tmp_path/mirror."""
    (tmp_path / "mirror" / "car").mkdir(parents=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        command = [sys.executable, "-B", "-m", "examples.public_data", "--into", tmp_path / "data"]
        command += ["--mirror", f"http://127.0.0.1:{server.server_port}"]
        yield lambda *sets: subprocess.run(
            [*command, *sets],
            cwd=ROOT,
            env={**os.environ, "no_proxy": "*"},
            capture_output=True,
            text=True,
        )
        server.shutdown()


def test_a_failed_download_names_the_source_and_the_folder(fetch, tmp_path):
    (tmp_path / "mirror/car/car.data").write_text(CASES["car"][0]["car.data"])
    done = fetch("nursery", "car")
    folder = tmp_path / "data/downloads/nursery"
    assert done.returncode == 1
    assert SETS["nursery"].urls[0] in done.stderr and str(folder) in done.stderr
    assert not (tmp_path / "data/nursery").exists()
    assert (tmp_path / "data/car/train.csv").exists()

    (folder / "nursery.data").write_text(CASES["nursery"][0]["nursery.data"])
    done = fetch("nursery", "car")
    assert done.returncode == 0 and "car: already in" in done.stdout
    assert (tmp_path / "data/nursery/train.csv").exists()


def test_a_page_that_is_not_the_data_leaves_no_set(fetch, tmp_path):
    (tmp_path / "mirror/car/car.data").write_text("<html>Please log in</html>")
    done = fetch("car")
    assert done.returncode == 1 and "cannot convert" in done.stderr
    assert not (tmp_path / "data/car").exists()
