"""Sets that their makers publish on GitHub."""

import io
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .layout import DataSet, Originals, Row, read_csv, write_split, write_table

RAW = "https://raw.githubusercontent.com"


def compas(files: Originals, folder: Path) -> None:
    """Keeps no name, id, date or case number: these are real people."""
    kept = """sex age age_cat race juv_fel_count juv_misd_count juv_other_count priors_count
        days_b_screening_arrest c_charge_degree c_charge_desc decile_score score_text v_decile_score
        v_score_text two_year_recid"""
    header, *rows = read_csv(files["compas-scores-two-years.csv"])
    for row in rows:
        at = header.index("c_charge_degree")
        row[at] = {"F": "felony", "M": "misdemeanor"}[row[at]]
    positions = [header.index(name) for name in kept.split()]
    write_split(folder, kept, [[row[at] for at in positions] for row in rows])


def banking77(files: Originals, folder: Path) -> None:
    for name in ["train.csv", "test.csv"]:
        header, *rows = read_csv(files[name].replace(b"\r\n", b"\n"))
        if header != ["text", "category"]:
            raise ValueError(f"{name} has the header {header}")
        write_table(folder / name, header, rows)


# PART and DET are the lists of the UD English guidelines. AUX spells out their "modals and forms of
# be, have, do, get".
CLOSED_CLASSES = {
    "PART": "'s ' s -s not n't nt to ta na too ot 2 a",
    "DET": """a an the this that these those yonder all both each every half no neither nary any
        some another either such quite many which what whatever""",
    "AUX": """be am is are was were been being 'm 's 're have has had having 've 'd do does did done
        doing get gets got gotten getting can ca could may might must shall should will wo 'll would
        ought need dare""",
}
EMAIL = re.compile(r"[\w.+-]+@[\w.-]*\w")


def tagged_words(conllu: str) -> Iterator[Row]:
    for number, sentence in enumerate(conllu.replace("\r\n", "\n").strip().split("\n\n"), 1):
        genre = re.findall(r"^# sent_id = ([a-z]+)", sentence, re.MULTILINE)[0]
        # Ranges such as 1-2 and empty nodes such as 8.1 are not words.
        tokens = [line.split("\t") for line in sentence.split("\n") if re.match(r"\d+\t", line)]
        words = ["", *(EMAIL.sub("user@example.com", token[1]) for token in tokens), ""]
        for at, token in enumerate(tokens):
            yield [number, at + 1, genre, *words[at : at + 3], token[4], token[3]]


def ewt_pos(files: Originals, folder: Path) -> None:
    header = "sentence position genre prev_word word next_word xpos upos"
    for part, name in [("train", "train.csv.gz"), ("test", "test.csv")]:
        write_table(folder / name, header, tagged_words(files[f"en_ewt-ud-{part}.conllu"].decode()))
    pairs = ([tag, word] for tag, words in CLOSED_CLASSES.items() for word in words.split())
    write_table(folder / "closed_classes.csv", "upos word", pairs)


def student_projects(files: Originals, folder: Path) -> None:
    bids: list[list[str]] = []
    for line in files["00038-00000007.soi"].decode().splitlines():
        if line.strip() and not line.startswith("#"):
            students, order = line.split(":")
            bids += [[f"p{int(project) - 1}" for project in order.split(",")]] * int(students)
    header = "student choice_1 choice_2 choice_3 choice_4 choice_5"
    write_table(folder / "students.csv", header, ([f"s{n}", *bid] for n, bid in enumerate(bids)))
    staff = [
        ("v" + name.split()[1], capacity, offers.split())
        for name, capacity, offers in read_csv(files["00038-00000007.dat"])[1:]
    ]
    write_table(folder / "supervisors.csv", "supervisor capacity", (row[:2] for row in staff))
    projects = sorted((int(project), name) for name, _, offers in staff for project in offers)
    write_table(
        folder / "projects.csv", "project supervisor", ([f"p{n}", name] for n, name in projects)
    )


def csv_cases(files: Originals, folder: Path) -> None:
    for repository in ["csv-spectrum", "csv-test-data"]:
        target = folder / repository.replace("-", "_")
        target.mkdir()
        with tarfile.open(fileobj=io.BytesIO(files[f"{repository}.tar.gz"])) as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                file = archive.extractfile(member) if member.isfile() else None
                # The expected parse of location_coordinates does not fit its own file.
                if (
                    not file
                    or path.parent.name not in ("csv", "csvs", "json")
                    or path.stem == "location_coordinates"
                ):
                    continue
                content = file.read()
                if path.suffix == ".csv" and "crlf" in path.stem:
                    content = re.sub(rb"\r?\n", b"\r\n", content)
                (target / path.name).write_bytes(content)


SETS = [
    DataSet(
        "compas",
        "Larson, Mattu, Kirchner and Angwin, ProPublica",
        [f"{RAW}/propublica/compas-analysis/master/compas-scores-two-years.csv"],
        compas,
    ),
    DataSet(
        "banking77",
        "Casanueva and others, PolyAI; CC BY 4.0",
        [
            f"{RAW}/PolyAI-LDN/task-specific-datasets/master/banking_data/{part}.csv"
            for part in ["train", "test"]
        ],
        banking77,
    ),
    DataSet(
        "ewt_pos",
        "Silveira, Dozat, Manning, Schneider and others; CC BY-SA 4.0",
        [
            f"{RAW}/UniversalDependencies/UD_English-EWT/r2.16/en_ewt-ud-{part}.conllu"
            for part in ["train", "test"]
        ],
        ewt_pos,
    ),
    DataSet(
        "student_projects",
        "David Manlove, through PrefLib",
        [
            f"{RAW}/PrefLib/PrefLib-Data/ef9dacf7982889c55512e5a5e57d2e00242af3c5/datasets/00038%20-%20project/00038-00000007.{kind}"
            for kind in ["soi", "dat"]
        ],
        student_projects,
    ),
    DataSet(
        "csv_cases",
        "Max Ogden (BSD-2-Clause) and sineemore",
        [
            f"https://github.com/{repository}/archive/HEAD.tar.gz"
            for repository in ["maxogden/csv-spectrum", "sineemore/csv-test-data"]
        ],
        csv_cases,
    ),
]
