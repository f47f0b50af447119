"""Outside scores: which row and label each belongs to, and what kind of number it is."""

import numpy as np
import pytest

FAST = ("--engine", "interpret")
LABELS = "labels y: low, mid, high\ninput x: number\n"
QUOTA = "labels y: a, b\ninput x: number\nrule one: require count(label == a) <= 1\n"


def enforce(proviso, rules, rows, scores, *options, status=0):
    proviso.write("r.req", rules)
    proviso.write("d.csv", "x\n" + "1\n" * rows)
    name = "s.csv" if isinstance(scores, str) else "s.npy"
    if isinstance(scores, str):
        proviso.write(name, scores)
    else:
        np.save(proviso.folder / name, np.array(scores, dtype=float))
    done = proviso("enforce", "r.req", "d.csv", "--scores", name, *FAST, *options, status=status)
    return done.stderr if status == 2 else [row.split(",")[1] for row in done.stdout.split()[1:]]


def test_an_array_needs_its_classes_unless_the_labels_are_sorted(proviso):
    best = 5 * np.eye(3)
    assert "--classes" in enforce(proviso, LABELS, 3, best, status=2)
    assert enforce(proviso, LABELS, 3, best, "--classes", "high,low,mid") == ["high", "low", "mid"]
    assert enforce(proviso, "labels y: high, low, mid\n", 3, best) == ["high", "low", "mid"]
    assert enforce(proviso, 'labels y: "2", "9", "10"\n', 3, best) == ["2", "9", "10"]
    assert "--classes" in enforce(proviso, 'labels y: "10", "2", "9"\n', 3, best, status=2)


@pytest.mark.parametrize(
    ("kind", "scores"),
    [("logits", [[-9, -8]]), ("probabilities", [[0.4, 0.6]]), ("costs", [[9, 8]])],
)
def test_a_label_that_the_model_lacks_comes_last(proviso, kind, scores):
    options = ("--classes", "high,mid", "--scores-are", kind)
    assert enforce(proviso, LABELS, 1, scores, *options) == ["mid"]
    assert enforce(proviso, LABELS + "rule r: allow only low\n", 1, scores, *options) == ["low"]


@pytest.mark.parametrize(
    ("classes", "words"),
    [("low,mid", "--classes has 2 names"), ("low,mid,hihg", "`hihg`"), ("low,mid,LOW", "twice")],
)
def test_wrong_classes_are_refused(proviso, classes, words):
    assert words in enforce(proviso, LABELS, 3, np.eye(3), "--classes", classes, status=2)


def test_classes_name_a_table_s_columns_but_do_not_overrule_names(proviso):
    classes = ("--classes", "high,low,mid")
    assert enforce(proviso, LABELS, 2, ",0,1,2\n0,3,1,1\n1,0,0,2\n", *classes) == ["high", "mid"]
    assert "names its columns" in enforce(
        proviso, LABELS, 1, "p_low,p_mid,p_high\n1,0,0\n", *classes, status=2
    )


def test_probabilities_are_read_as_such(proviso):
    # The first row gains more by `a` in odds, and the second in difference.
    rules, rows = QUOTA.replace("a, b", "a, b, c, d"), [[0.4, 0.2, 0.2, 0.2], [0.64, 0.36, 0, 0]]
    cells = "".join(",".join(map(str, row)) + "\n" for row in rows)
    for scores in (rows, "a,b,c,d\n" + cells, "p_a,p_b,p_c,p_d\n" + cells):
        assert enforce(proviso, rules, 2, scores) == ["a", "b"]
        assert enforce(proviso, rules, 2, scores, "--scores-are", "logits") == ["b", "a"]
    assert enforce(proviso, QUOTA, 2, "p_a,p_b\n0.2,0.1\n0.9,0.6\n") == ["a", "b"]
    assert enforce(proviso, QUOTA, 2, "a,b\n0.2,0.1\n0.9,0.6\n") == ["b", "a"]


def test_rows_in_another_order_are_refused(proviso):
    assert enforce(proviso, QUOTA, 2, "row,a,b\n1,0,3\n2,3,0\n") == ["b", "a"]
    said = enforce(proviso, QUOTA, 2, "row,a,b\n2,3,0\n1,0,3\n", status=2)
    assert "s.csv: row 2: the `row` column is out of order" in said


@pytest.mark.parametrize(
    "text",
    ["a,b\n0,3\n,\n3,0\n,\n,\n", "a,b\n\n0,3\n\n3,0\n\n", "Scores;\n;\nA;B\n0;3,5\n3;0\n;\n"],
)
def test_empty_rows_are_passed_over(proviso, text):
    assert enforce(proviso, "labels y: a, b\ninput x: number\n", 2, text) == ["b", "a"]


def test_an_empty_row_that_stands_for_a_row_is_a_row_without_scores(proviso):
    for text in ("a,b\n0,3\n,\n3,0\n", "a,b\n0,3\n,\n3,0\n,\n"):
        assert "row 2: the score of `a` is missing" in enforce(proviso, QUOTA, 3, text, status=2)
        assert enforce(proviso, QUOTA, 3, text, "--bad-rows", "skip") == ["b", "", "a"]


def test_classes_read_a_table_with_no_header(proviso):
    text = "7.5e-01,2.5e-01,0.0e+00\n0.0e+00,2.5e-01,7.5e-01\n"
    assert enforce(proviso, LABELS, 2, text, "--classes", "high,low,mid") == ["high", "mid"]


def test_one_class_s_probability_alone_is_refused(proviso):
    said = enforce(proviso, QUOTA, 2, [0.1, 0.9], "--classes", "b", status=2)
    assert "one score a row" in said
    assert enforce(proviso, QUOTA, 2, [[1], [1]], "--classes", "b") == ["b", "b"]


def test_a_wide_title_hides_no_column(proviso):
    title = "Model 3,run on Monday,synthetic\n"
    assert enforce(proviso, QUOTA, 2, title + "row,p_a,p_b\n1,0.1,0.9\n2,0.8,0.2\n") == ["b", "a"]
    assert "out of order" in enforce(proviso, QUOTA, 2, title + "row,a,b\n2,3,0\n1,0,3\n", status=2)


def test_no_message_sends_scores_to_an_option_of_the_data(proviso):
    assert " --" not in enforce(proviso, QUOTA, 2, "a,b\n1,2\n3\n", status=2)


@pytest.mark.parametrize(
    "command, option, header, cells",
    [("verify", "--predictions", "prediction", "a"), ("enforce", "--scores", "a,b", "1,0")],
)
def test_a_shared_column_shows_rows_out_of_order(proviso, command, option, header, cells):
    proviso.write("r.req", "labels y: a, b\n")
    proviso.write("d.csv", "id,x\np,1\nq,2\n")
    for ids, status in [("pq", 0), ("uv", 0), ("qp", 2)]:
        proviso.write("s.csv", f"id,{header}\n" + "".join(f"{each},{cells}\n" for each in ids))
        done = proviso(command, "r.req", "d.csv", option, "s.csv", status=status)
        assert ("`id` values of d.csv in another order" in done.stderr) == bool(status)


def test_scores_that_spell_numbered_labels_are_not_taken_for_the_header(proviso):
    scores = "row,p_0,p_1,p_2\n1,0.2,0.1,0.7\n2,0,1,0\n"
    assert enforce(proviso, "labels y: 0..2\n", 2, scores) == ["2", "1"]


def test_a_column_may_go_by_a_label_s_alias(proviso):
    rules = LABELS + 'alias high: "top"\n'
    assert enforce(proviso, rules, 1, "p_low,p_mid,p_top\n0.2,0.1,0.7\n") == ["high"]
    assert "more than one" in enforce(proviso, rules, 1, "low,mid,high,top\n1,2,3,4\n", status=2)


@pytest.mark.parametrize(
    ("cells", "words"),
    [("0.3,0.7\n" * 19 + "0.5,0.6\n", "those of row 20"), ("30,70\n" * 20, "percentages")],
)
def test_near_probabilities_are_not_guessed_to_be_logits_where_it_matters(proviso, cells, words):
    assert words in enforce(proviso, QUOTA, 20, "a,b\n" + cells, status=2)
    assert enforce(proviso, QUOTA, 20, "a,b\n" + cells, "--scores-are", "logits") == ["b"] * 20
    assert enforce(proviso, "labels y: a, b\n", 20, "a,b\n" + cells) == ["b"] * 20
