"""`fmt`: the layout that it gives, and what it must leave alone."""

from textwrap import dedent

import pytest

CASES = {
    "spaces": (
        'labels  y:a ,"b  c" , -1 .. 3 input v : vector ( 2 ) in - 1..1\n'
        "rule r:forbid{a}when-max (v)*2>=1-- 3 and(label . name matches /a  b/i)",
        """\
        labels y: a, "b  c", -1..3
        input v: vector(2) in -1..1
        rule r: forbid {a} when -max(v) * 2 >= 1 - -3 and (label.name matches /a  b/i)
        """,
    ),
    "indents": (
        "\n\n  rule r per a: forbid a\nwhen b forbid c\n\n\n\n"
        "let s = {\na,\n    b,\n  }\nrule s: forbid a\nwhen b",
        """\
        rule r per a:
          forbid a
            when b
          forbid c

        let s = {
          a,
          b,
        }
        rule s: forbid a
          when b
        """,
    ),
    "comments": (
        "#top  \ninput a: bool # one\ninput long: bool# two\n"
        "rule r:\n# why\nforbid a\n   # forbid b\n\n# next\nhide a\n# end",
        """\
        #top
        input a: bool     # one
        input long: bool  # two
        rule r:
          # why
          forbid a
          # forbid b

        # next
        hide a
        # end
        """,
    ),
    "long lines": (
        "rule r: forbid a when "
        + " or ".join(f"(measure_{i} > 100 and other_{i} < 200)" for i in range(4)),
        """\
        rule r:
          forbid a
            when (measure_0 > 100 and other_0 < 200) or (measure_1 > 100 and other_1 < 200)
            or (measure_2 > 100 and other_2 < 200) or (measure_3 > 100 and other_3 < 200)
        """,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_layout(proviso, name):
    before, after = CASES[name][0], dedent(CASES[name][1])
    assert proviso("fmt", "-", stdin=before).stdout == after
    assert proviso("fmt", "-", stdin=after).stdout == after


def test_files_are_rewritten_unless_checking(proviso):
    untidy = proviso.write("untidy.req", "labels y:a,b\r\nhide  x\r\n")
    proviso.write("tidy.req", "labels y: a, b\n")
    assert proviso("fmt", "--check", "tidy.req", "untidy.req", status=1).stdout == "untidy.req\n"
    assert untidy.read_bytes() == b"labels y:a,b\r\nhide  x\r\n"
    assert proviso.json("fmt", "tidy.req", "untidy.req")["changed"] == ["untidy.req"]
    assert untidy.read_bytes() == b"labels y: a, b\r\nhide x\r\n"
    proviso("fmt", "--check", "tidy.req", "untidy.req")


def test_a_file_with_a_mistake_is_left_alone(proviso):
    faulty = proviso.write("faulty.req", "rule r:forbid a when x = 1")
    other = proviso.write("other.req", "hide  x")
    assert "faulty.req:1:24: error" in proviso("fmt", faulty, other, status=2).stderr
    assert (faulty.read_text(), other.read_text()) == ("rule r:forbid a when x = 1", "hide x\n")
