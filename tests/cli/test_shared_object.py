"""The shared object as hosts meet it, and the cache that holds it."""

import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import ROOT

from tests.bench import descriptor, rulebooks

RULES = """
labels y: a, b, c
input x: number in 0..9
input site: one of north, south
rule low "Too low": forbid a when x < 3
rule there: forbid b when site == south
"""
MASKS = "row,allowed\n1,b|c\n2,a|c\n"
ARGUMENTS = ["mask", "rules.req", "rows.csv"]


@pytest.fixture
def small(proviso, monkeypatch):
    proviso.write("rules.req", RULES)
    proviso.write("rows.csv", "x,site\n1,north\n5,south\n")
    monkeypatch.setenv("PROVISO_CACHE", str(proviso.folder / "cache"))
    return proviso


def counting_compiler(proviso):
    """Names a compiler that adds a line to `calls` each time that it runs."""
    script = proviso.write("my cc", f'#!/bin/sh\necho >> "{proviso.folder}/calls"\nexec cc "$@"\n')
    script.chmod(0o700)
    return {"PROVISO_CC": str(script)}


def calls(proviso):
    return len((proviso.folder / "calls").read_text())


def build(folder, compiler, *arguments):
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run([compiler, *flags, *map(str, arguments), "-lm"], cwd=folder, check=True)


def test_the_host_example_needs_only_the_header(proviso):
    example = ROOT / "examples/host"
    proviso("compile", example / "parcels.req", "-o", "parcels.so")
    command = ["cc", "-I", ROOT / "runtime/include", example / "host.c", "-o", "host", "-ldl"]
    subprocess.run(command, cwd=proviso.folder, check=True)
    printed = subprocess.check_output(["./host", "./parcels.so"], cwd=proviso.folder, text=True)
    assert f"```text\n{printed}```" in (example / "README.md").read_text()


def test_the_descriptor(small):
    fingerprint = small.json("compile", "rules.req")["fingerprint"]
    path = small.folder / "rules.so"
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", path], text=True)
    assert exported.split() == ["proviso_rules"]
    needed = subprocess.check_output(["readelf", "-d", path], text=True)
    assert "pcre2" not in needed and "utf8proc" not in needed
    rules = descriptor.load(path)
    assert (rules.version, rules.fingerprint.decode(), rules.label_column) == (1, fingerprint, b"y")

    scratch = descriptor.Scratch(rules)
    masks, bad = np.zeros((4, 1), np.uint32), np.zeros(4, np.uint8)
    x = np.array([1, 5, 10, 5], np.int64)
    with pytest.raises(ValueError, match="0 are bound"):
        scratch.mask(0, masks, bad)
    scratch.bind(descriptor.Columns(x, ["North\xa0", "ſouth", "north", "east"]))
    scratch.mask(0, masks, bad)
    assert (masks.ravel().tolist(), bad.tolist()) == ([0b110, 0b101, 0, 0], [0, 0, 1, 1])
    with pytest.raises(ValueError, match="has 1 words, not 2"):
        scratch.mask(0, np.zeros((4, 2), np.uint32), bad)
    with pytest.raises(ValueError, match="4 are bound"):
        scratch.mask(1, masks, bad)
    for columns, words in [
        ([x], "take 2 columns"),
        ([x, x[:3]], "`site` is not as long"),
        ([["1"], ["north"]], "`x` holds text"),
    ]:
        with pytest.raises(ValueError, match=words):
            scratch.bind(descriptor.Columns(*columns))


@pytest.mark.slow
def test_the_c_builds_alone_for_each_width_of_vector(proviso):
    drawn = rulebooks.draw(20, 40)
    proviso.write("rules.req", rulebooks.source(drawn, 40))
    proviso("compile", "rules.req", "--emit", "c", "-o", "rules.c")
    random = np.random.default_rng(0)
    x, codes = random.normal(size=(12, 500)), random.integers(8, size=(4, 500), dtype=np.int32)
    allowed = np.ones((500, 40), bool)
    for r in drawn:
        fires = (x[r.low] < r.below) & (x[r.high] > r.above) & np.isin(codes[r.category], r.values)
        allowed[np.ix_(fires, r.labels)] = False
    for compiler, bits in ("cc", 0), ("cc", 256), (shutil.which("clang") or "cc", 512):
        build(proviso.folder, compiler, f"-DPV_VECTOR_BITS={bits}", "rules.c", "-o", f"{bits}.so")
        scratch = descriptor.Scratch(descriptor.load(proviso.folder / f"{bits}.so"))
        scratch.bind(descriptor.Columns(*x, *codes))
        masks, bad = np.zeros((500, 2), np.uint32), np.zeros(500, np.uint8)
        scratch.mask(0, masks, bad)
        assert np.array_equal(descriptor.unpack(masks, 40), allowed) and not bad.any()
        assert bits or scratch.rules.vector_code == b"portable"


THRESHOLD_INPUTS = """
labels y: 0..69
input a: number
input b: number optional
input c: number in -2..2
input d: integer optional
input e: one of 0..62 optional
input f: bool
input g: one of 0..14 optional
input note: text
rule noted: forbid 0 when note matches /^x+$/
"""


def draw_threshold(random):
    name, number = random.choice(list("abcdefg")), random.integers(-1, 2)
    if count := {"e": 63, "g": 15}.get(name):
        members = random.choice(count, count // 2, replace=False)
        return f"{name} in {{{', '.join(map(str, members))}}}"
    if name == "f":
        return random.choice(["f", "not f", "b is missing", "e is missing"])
    return f"{name} {random.choice(['<', '<=', '>', '>=', '==', '!='])} {number}"


@pytest.mark.slow
def test_many_thresholds_give_the_masks_and_bad_rows_of_the_interpreter(proviso):
    random = np.random.default_rng(0)
    lines = [
        f"rule r{label}: forbid {label} when {draw_threshold(random)} and "
        f"({draw_threshold(random)} or not ({draw_threshold(random)}))\n"
        for label in range(1, 70, 2)
    ]
    proviso.write("rules.req", THRESHOLD_INPUTS + "".join(lines))
    proviso("compile", "rules.req", "--emit", "c", "-o", "rules.c")
    assert "#define PV_WITH_THRESHOLDS 1" in (proviso.folder / "rules.c").read_text()
    rows = 128 * 32
    x = random.integers(-2, 3, size=(4, rows)) / [[2], [2], [1], [1]]
    x[[1, 3]] += random.choice([0, 0, 0, np.nan], size=(2, rows))
    codes = random.integers([[-1], [0], [-1]], [[63], [2], [15]], size=(3, rows), dtype=np.int32)
    columns = [*x, *codes]
    cells = [["" if np.isnan(cell) else f"{cell:g}" for cell in column] for column in x]
    cells += [["" if code < 0 else str(code) for code in column] for column in codes]
    notes = random.choice(["x", "y"], rows).tolist()
    written = [",".join(row) + "\n" for row in zip(*cells, notes, strict=True)]
    proviso.write("rows.csv", "a,b,c,d,e,f,g,note\n" + "".join(written))
    proviso("mask", "rules.req", "rows.csv", "--engine=interpret", "-o", "masks.npy")
    allowed = np.load(proviso.folder / "masks.npy")

    # Each is alone in its tile, since one bad row has the whole tile checked.
    flaws = [(0, np.nan), (0, -np.inf), (1, np.inf), (1, -np.inf), (2, 2.5), (2, -3), (2, np.nan)]
    flaws += [(3, 0.5), (3, 1e300), (4, 63), (4, 256), (4, 65536), (5, 2), (5, -1), (5, -256)]
    flawed = [64 * tile + 5 * tile % 64 for tile in range(4 * len(flaws))]
    for row, (column, value) in zip(flawed, 4 * flaws, strict=True):
        columns[column][row], allowed[row] = value, False
    for bits in 0, 256:
        flags = f"-DPV_VECTOR_BITS={bits}", "-lpcre2-8", "-lutf8proc"
        build(proviso.folder, "cc", "rules.c", "-o", f"{bits}.so", *flags)
        scratch = descriptor.Scratch(descriptor.load(proviso.folder / f"{bits}.so"))
        scratch.bind(descriptor.Columns(*columns, notes))
        masks, bad = np.zeros((rows, 3), np.uint32), np.zeros(rows, np.uint8)
        scratch.mask(0, masks, bad)
        assert np.flatnonzero(bad).tolist() == flawed
        assert np.array_equal(descriptor.unpack(masks, 70), allowed)


CLOSE_THRESHOLDS = {
    "number": [-2.5, 0, 1e-320, 0.3, 0.30000001, 7],
    "number optional": [-1e307, -1e30, 0.1, 1e307],
    "integer": [-1, 0, 12, 12.5],
    "integer optional": [0, 3, 2**40],
    "number in 51..52": [51.5],
}
RELATIONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, "==": np.equal}


@pytest.mark.slow
def test_many_thresholds_tell_each_number_from_its_neighbours(proviso):
    random = np.random.default_rng(0)
    lines, columns, fired = [], [], []
    for i, (kind, thresholds) in enumerate(CLOSE_THRESHOLDS.items()):
        at = np.array(thresholds, float)
        if "integer" in kind:
            close, far = [*np.floor(at), *np.floor(at) - 1, *np.floor(at) + 1, -0.0], [-99, 1e15]
        elif "51" in kind:
            close, far = [*at, *np.nextafter(at, 0), *np.nextafter(at, 99)], [51, 52]
        else:
            close = [*at, *np.nextafter(at, -np.inf), *np.nextafter(at, np.inf), -0.0]
            far = [-1.7e308, -1e200, -9, 9, 1e200, 1.7e308]
        # Most runs of 32 rows hold no close number, and so are settled by their keys alone.
        x = np.where(
            random.random(8192) < 0.02, random.choice(close, 8192), random.choice(far, 8192)
        )
        if "optional" in kind:
            x[::7], x[::11] = np.nan, -np.nan
        columns.append(x)
        lines.append(f"input x{i}: {kind}")
        for threshold in thresholds:
            for sign, holds in RELATIONS.items():
                if sign == "==" and max(far) > 2**53:  # It would make so large a number bad.
                    continue
                label = len(fired)
                lines.append(f"rule r{label}: forbid {label} when x{i} {sign} {threshold}")
                fired.append(holds(x, threshold) | np.isnan(x))
    proviso.write("r.req", f"labels y: 0..{len(fired)}\n" + "\n".join(lines))
    proviso("compile", "r.req", "--emit", "c", "-o", "r.c")
    assert "#define PV_WITH_THRESHOLDS 1" in (proviso.folder / "r.c").read_text()
    proviso("compile", "r.req")
    scratch = descriptor.Scratch(descriptor.load(proviso.folder / "r.so"))
    scratch.bind(descriptor.Columns(*columns))
    masks, bad = np.zeros((8192, 2), np.uint32), np.zeros(8192, np.uint8)
    scratch.mask(0, masks, bad)
    assert not bad.any()
    assert np.array_equal(descriptor.unpack(masks, len(fired)), ~np.array(fired).T)


def test_a_host_s_text_that_is_cut_within_a_name_is_bad(proviso):
    rules = 'labels y: a, b input x: list rule r: forbid a when "p, q" in x'
    proviso("compile", proviso.write("r.req", rules))
    scratch = descriptor.Scratch(descriptor.load(proviso.folder / "r.so"))
    scratch.bind(descriptor.Columns(["p, q", "p; q", '["p","q"]', ",".join("z" * 4096)]))
    masks, bad = np.zeros((4, 1), np.uint32), np.zeros(4, np.uint8)
    scratch.mask(0, masks, bad)
    assert bad.tolist() == [1, 0, 0, 0] and masks[:, 0].tolist() == [0, 3, 3, 3]


TWO_HOST = """
#include <proviso/rules.h>
const pv_descriptor *proviso_rules(void), *one_rules(void), *two_rules(void);
int main(void) {
    return proviso_rules() || one_rules()->label_count != 2 || two_rules()->label_count != 3;
}
"""


def test_two_files_of_c_link_into_one_program(proviso):
    for name, labels in ("one", "a, b"), ("two", "a, b, c"):
        proviso("compile", proviso.write("r.req", f"labels y: {labels}"), "-o", f"{name}.c")
    proviso.write("host.c", TWO_HOST)
    sources = ["-I", ROOT / "runtime/include", "host.c", "one.c", "two.c"]
    subprocess.run(["cc", "-no-pie", *sources, "-lm"], cwd=proviso.folder, check=True)
    subprocess.run(["./a.out"], cwd=proviso.folder, check=True)


def test_reading_a_shared_object_runs_none_of_it(small):
    source = small("compile", "rules.req", "--emit", "c").stdout
    mark = '__attribute__((constructor)) static void mark(void) { fclose(fopen("ran", "w")); }\n'
    small.write("marked.c", source + mark)
    build(small.folder, "cc", "marked.c", "-o", "marked.so")
    assert small.json("info", "marked.so")["source"] == RULES
    assert not (small.folder / "ran").exists()
    assert small("mask", "marked.so", "rows.csv").stdout == MASKS
    assert (small.folder / "ran").exists()


def test_damaged_and_foreign_files_are_refused(small):
    small("compile", "rules.req")
    good = (small.folder / "rules.so").read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in (30, 5000, 9000)]
    for content in [*flipped, *(good[:size] for size in (10, 64, 4096, len(good) - 100))]:
        small.write("bad.so", content)
        assert "bad.so is damaged" in small("mask", "bad.so", "rows.csv", status=2).stderr
    version = good.index(b"PVRULES\n") + 8
    small.write("newer.so", good[:version] + b"\x07" + good[version + 1 : -16])
    assert "format 7, from a newer Proviso" in small("info", "newer.so", status=2).stderr
    small.write("other.so", good[:18] + b"\x15" + good[19:-16])
    assert "another kind of CPU" in small("mask", "other.so", "rows.csv", status=2).stderr
    small.write("plain.c", "int answer = 42;\n")
    build(small.folder, "cc", "plain.c", "-o", "plain.so")
    assert "not a shared object of compiled rules" in small("info", "plain.so", status=2).stderr


def test_the_first_format_still_opens(proviso):
    """The fixture is `--emit c` from release 0.1.0. A new format gets a new one beside it."""
    fixture = ROOT / "tests/fixtures/format1/first"
    proviso.write("old.c", gzip.decompress((fixture / "places.c.gz").read_bytes()))
    build(proviso.folder, "cc", "-w", "-O0", "old.c", "-o", "old.so", "-lpcre2-8", "-lutf8proc")
    info = proviso.json("info", "old.so")
    assert (info["labels"], info["source"]) == (["a", "b"], (fixture / "places.req").read_text())
    proviso.write("rows.csv", "x,note,team\n1,land,red\n5,Sea,red\n5,land,blue\n")
    expected = "row,allowed\n1,b\n2,a\n3,a|b\n"
    assert proviso("mask", "old.so", "rows.csv").stdout == expected
    proviso("compile", "old.so", "-o", "new.so")
    assert proviso("mask", "new.so", "rows.csv").stdout == expected
    proviso.write("done.csv", "x,note,team,y\n5,,red,b\n5,land,blue,b\n6,land,blue,b\n")
    assert proviso.json("verify", "old.so", "done.csv", status=1)["by_rule"]["one_each"] == 1


def test_twenty_processes_share_one_build(small):
    env = counting_compiler(small)
    with ThreadPoolExecutor(20) as pool:
        runs = list(pool.map(lambda _: small(*ARGUMENTS, "--engine=compile", env=env), range(20)))
    assert {run.stdout for run in runs} == {MASKS}
    small.write("elsewhere/same.req", RULES)
    assert small("mask", "elsewhere/same.req", "rows.csv", env=env).stdout == MASKS
    assert calls(small) == 1
    cache = small.folder / "cache"
    assert cache.stat().st_mode & 0o777 == 0o700
    assert sorted(path.name[:5] for path in cache.iterdir()) == ["lock", "rules"]


def test_a_damaged_or_wrong_entry_is_built_again(small):
    env = counting_compiler(small)
    small.write("other.req", RULES.replace("x < 3", "x < 0.5"))
    small("compile", "other.req")
    small(*ARGUMENTS, env=env)
    (entry,) = (small.folder / "cache").glob("*.so")
    good = entry.read_bytes()
    wrong = (small.folder / "other.so").read_bytes()
    for content in b"", good[:-16], good[:5000] + b"\xcc" * 64 + good[5064:], wrong:
        entry.write_bytes(content)
        assert small(*ARGUMENTS, "--engine=compile", env=env).stdout == MASKS
    assert calls(small) == 5


def test_old_entries_go_and_other_files_stay(small):
    names = ["rules-0123456789abcdef.so", "rules-mine.so", "notes.txt"]
    for name in names:
        os.utime(small.write(f"cache/{name}", "x"), (0, 0))
    (small.folder / "cache").chmod(0o700)
    small(*ARGUMENTS)
    assert [(small.folder / "cache" / name).exists() for name in names] == [False, True, True]


def test_a_home_or_cache_that_cannot_be_used(small):
    # No folder can be made under a file, even by root.
    home = small.write("home", "")
    env = {
        "PROVISO_CACHE": "",
        "XDG_CACHE_HOME": "",
        "HOME": str(home),
        "TMPDIR": str(small.folder),
    }
    assert small(*ARGUMENTS, "--engine=compile", env=env).stdout == MASKS
    spare = small.folder / f"proviso-{os.geteuid()}"
    assert len(list(spare.glob("*.so"))) == 1
    shared = small.folder / "shared"
    shared.mkdir()
    for folder in shared, spare:
        folder.chmod(0o777)
    done = small(*ARGUMENTS, env={**env, "PROVISO_CACHE": str(shared)})
    assert done.stdout == MASKS and not list(shared.iterdir())
    assert "another user can write" in done.stderr and "using the interpreter" in done.stderr


def test_a_missing_or_broken_compiler(small):
    for env in {"PATH": "/nonexistent"}, {"PROVISO_CC": "/nonexistent/cc"}:
        done = small(*ARGUMENTS, env=env)
        assert done.stdout == MASKS and "interpreter" not in done.stderr
        assert "C compiler" in small("compile", "rules.req", status=2, env=env).stderr
    env = {"PROVISO_CC": "cc --no-such-option"}
    done = small(*ARGUMENTS, env=env)
    assert done.stdout == MASKS and "using the interpreter" in done.stderr
    assert "no-such-option" in small(*ARGUMENTS, "--engine=compile", status=2, env=env).stderr
    assert not (small.folder / "rules.so").exists()


REPLACING_HOST = """
import sys
from pathlib import Path
import numpy as np
import proviso
from tests.bench import descriptor

path, other = Path(sys.argv[1]), Path(sys.argv[2]).read_bytes()
row = {"x": [1], "site": ["north"]}
first, plain = proviso.load(path), descriptor.Scratch(descriptor.load(path))
path.write_bytes(other)
second = proviso.load(path)
path.write_bytes(b"")
masks = np.zeros((1, 1), np.uint32)
plain.bind(descriptor.Columns(np.array([1.0]), ["north"]))
plain.mask(0, masks, np.zeros(1, np.uint8))
print(first.mask(row).sum(), second.mask(row).sum(), masks.item())
"""


@pytest.mark.slow
def test_a_loaded_file_may_be_overwritten_in_place(small):
    small.write("other.req", RULES.replace("x < 3", "x < 0.5"))
    small("compile", "rules.req")
    small("compile", "other.req")
    paths = [small.folder / "rules.so", small.folder / "other.so"]
    env = {**os.environ, "PYTHONPATH": f"{ROOT}:{ROOT / 'python'}"}
    printed = subprocess.check_output([sys.executable, "-c", REPLACING_HOST, *paths], env=env)
    assert printed.split() == [b"2", b"3", b"6"]


def test_the_cache_remembers_tests_that_passed_and_no_others(small):
    def loads_the_prover(status):
        return "libz3" in small(*ARGUMENTS, env={"LD_DEBUG": "files"}, status=status).stderr

    small.write("rules.req", RULES + 'test "t": never a when x < 2')
    assert [loads_the_prover(0), loads_the_prover(0)] == [True, False]
    small.write("rules.req", RULES + 'test "t": never a when x < 4')
    assert [loads_the_prover(2), loads_the_prover(2)] == [True, True]


def test_an_object_whose_library_has_another_soname_is_interpreted(small):
    small("compile", "rules.req", "--emit", "c", "-o", "rules.c")
    small.write("gone.c", "int gone;\n")
    build(small.folder, "cc", "gone.c", "-o", "libgone.so")
    build(small.folder, "cc", "rules.c", "-Wl,--no-as-needed", "-L.", "-lgone", "-o", "needy.so")
    (small.folder / "libgone.so").unlink()
    assert small("mask", "needy.so", "rows.csv").stdout == MASKS
