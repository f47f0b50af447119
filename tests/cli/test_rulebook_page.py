"""`check --report`, on a synthetic rulebook."""

from html.parser import HTMLParser

from tests.cli.workbooks import workbook

MARKUP = "<img src=x onerror=alert(1)></td>&amp;"
RULES = f"""
about version: "3.1 {MARKUP}"
labels decision: approve, review, "<b>decline"
input age: integer in 0..120
input job: text
param adult = 18
let young = age < adult
table jobs from "book.xlsx" sheet "Jobs" (barred: label, grade: one of low, high)
decide routing from "book.xlsx" sheet "Routing" first
rule jobs "Barred {MARKUP}":
  forbid when any j in jobs: j.job == job and j.barred == label and j.grade == high
rule staff: require count(label == review) <= 5
test "no loan for a child": never approve when age < 16
"""
SHEETS = {
    "Routing": [
        ["young", "decision", "reason", "# note"],
        ["yes", "review", f"Under {{adult}} {MARKUP}", "a private note"],
        ["-", "approve, <b>decline"],
    ],
    "Jobs": [["job", "barred", "grade", "contact"], [MARKUP, "approve", "high", "a private name"]],
}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.text, self.in_cell = set(), [], "", False
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data


def report(proviso, *arguments, status=0):
    proviso.write("book.xlsx", workbook(SHEETS))
    proviso.write("r.req", RULES)
    proviso("check", "r.req", *arguments, "--report", "page.html", status=status)
    return Page(proviso.folder / "page.html")


def test_the_page_shows_the_whole_rulebook_as_text(proviso):
    proviso.write("d.csv", "age,job,decision\n17,Secret Agent,approve\n40,cook,approve\n9,cook,\n")
    page = report(proviso, "d.csv", "--set", "adult=21", "--engine", "interpret")
    assert not page.tags & {"img", "script", "a", "link"}
    assert ["version", f"3.1 {MARKUP}"] in page.rows
    assert ["2", "yes", "review", f"Under 21 {MARKUP}", "routing_1", "2", "1"] in page.rows
    assert ["3", "–", "approve, <b>decline", "", "routing_2", "1", "0"] in page.rows
    assert ["approve", "high", MARKUP] in page.rows
    assert ["adult", "21"] in page.rows
    fingerprint = proviso.json("info", "r.req", "--set", "adult=21")["fingerprint"]
    for words in (
        "The check found no error",
        "provedno loan for a child",
        f"every case Barred {MARKUP}",
        "each batch staff",
        "let young = age < adult",
        fingerprint,
    ):
        assert words in page.text
    assert "private" not in page.text
    assert "Secret" not in page.text
    assert str(proviso.folder) not in page.text


def test_a_page_with_an_error_is_not_ready_to_sign(proviso):
    page = report(proviso, "--set", "adult=12", status=1)
    assert "Not ready to sign" in page.text
    assert "refutedno loan for a child" in page.text
    assert "for example: age = 1" in page.text


def test_the_page_replaces_no_input(proviso):
    report(proviso)
    done = proviso("check", "r.req", "--report", "book.xlsx", status=2)
    assert "which is an input" in done.stderr


def test_only_the_rules_reach_the_fingerprint(proviso):
    def fingerprint(**more):
        proviso.write("book.xlsx", workbook({**SHEETS, **more}))
        return proviso.json("info", proviso.write("r.req", RULES))["fingerprint"]

    assert fingerprint() == fingerprint(Cases=[["age"], [40]])
    assert fingerprint() != fingerprint(Routing=[*SHEETS["Routing"][:2], ["-", "approve"]])
