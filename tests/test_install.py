"""`make install` and the wheel, used from outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from harness import COMMAND, ROOT

from tests.cli import clinic

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make(*arguments):
    run("make", "-C", ROOT, f"BUILD={os.path.relpath(COMMAND.parent, ROOT)}", *arguments)


def files_in(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


def test_installed_files_stand_alone(proviso):
    folder, prefix = proviso.folder, proviso.folder / "prefix"
    make("install", f"DESTDIR={folder}/stage", f"PREFIX={prefix}")
    (folder / "stage" / prefix.relative_to("/")).rename(prefix)
    rows = clinic.set_up(proviso, train=False)
    proviso.write("units.req", clinic.RULES + "use units\nrule r: require kg(age) >= 0")
    command = prefix / "bin/proviso"
    run(command, "train", "units.req", "clinic.csv", "-o", "m.pvm", cwd=folder)

    packages = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "proviso", env=packages))
    run("cc", "-std=c11", ROOT / "examples/server/server.c", *flags, "-o", folder / "server")
    requests = [
        f"age={row['age']}\tliver={int(row['liver'] == 'yes')}\tpain={row['pain']}"
        + (f"\tegfr={row['egfr']}" if row["egfr"] else "")
        for row in rows
    ]
    answers = run("./server", "m.pvm", cwd=folder, input="\n".join([*requests, "age=9"]))
    expected = [
        f"ok: {line['prediction']}" for line in proviso.rows("predict", "m.pvm", "clinic.csv")
    ]
    assert answers.splitlines() == [*expected, "error: `liver` is missing, and is not optional"]

    needed = run("ldd", folder / "server")
    assert f"{prefix}/lib/libproviso.so.0" in needed and not re.search("z3|Cbc|compiler", needed)
    flags = shlex.split(
        run("pkg-config", "--cflags", "--libs", "--static", "proviso", env=packages)
    )
    flags[flags.index("-lproviso")] = "-l:libproviso.a"
    run("cc", "-std=c11", ROOT / "examples/server/server.c", *flags, "-o", folder / "alone")
    assert "libproviso" not in run("ldd", folder / "alone")
    assert run("./alone", "m.pvm", cwd=folder, input="\n".join(requests)).splitlines() == expected

    assert "\\-\\-learner" in (prefix / "share/man/man1/proviso.1").read_text()
    script = f"""source {prefix}/share/bash-completion/completions/proviso
        COMP_WORDS=(proviso predict --repair ch) COMP_CWORD=3; _proviso; echo $COMPREPLY"""
    assert run("bash", "-c", script) == "changes\n"
    make("uninstall", f"PREFIX={prefix}")
    assert files_in(prefix) == []


USE_BUNDLED_LIBRARIES = """
text = "labels y: a, b  input w: number in 0..9  rule r: require sum(w given label == a) <= 5"
rules = proviso.compile(text=text)
assert rules.enforce({"w": [3, 3, 2]}, [[2, 0], [3, 0], [1, 0]]).tolist() == ["b", "a", "a"]
assert rules.check()["total"] == "proved"
assert rules.mask("weights.xlsx").shape == (1, 2)
proviso.load_model("clinic.pvm").serve(port=0, ledger="counts.db", id="id").stop()
loaded = open("/proc/self/maps").read()
for name in "libz3", "libzip", "libexpat", "libsqlite3", "libmicrohttpd":
    assert f"{proviso.__path__[0]}/lib/proviso-{name}.so" in loaded, name
assert f"{proviso.__path__[0]}/lib/libpcre2" in loaded
"""


def wheel_from_the_sdist(folder):
    run(sys.executable, "-m", "build", "--sdist", "-o", folder, ROOT)
    run("tar", "-xf", *folder.glob("*.tar.gz"), "--strip-components=1", cwd=folder)
    # With the objects in place nothing is compiled again, unless the sdist lacks a file of theirs.
    for made in "gen", "obj":
        shutil.copytree(COMMAND.parent / made, folder / "build" / made, copy_function=shutil.copy)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def test_the_wheel_runs_the_readmes_examples_with_no_compiler(tmp_path):
    site, readme = tmp_path / "site", (ROOT / "README.md").read_text()
    wheel = wheel_from_the_sdist(tmp_path / "source")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel)
    bare = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site), "PATH": "", "HOME": str(tmp_path)}}
    for name, content in re.findall(r"```\w+ name=(\S+)\n(.*?)```", readme, re.DOTALL):
        (tmp_path / name).write_text(content)
    for line in re.findall(r"^\$ proviso (.*)", readme, re.MULTILINE):
        printed = run(site / "bin/proviso", *shlex.split(line), **bare)
    assert printed.endswith("4,paracetamol\n")

    pd.DataFrame({"w": [3]}).to_excel(tmp_path / "weights.xlsx", index=False)
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    printed = run(sys.executable, "-c", example + USE_BUNDLED_LIBRARIES, **bare)
    assert example.endswith(f"# {printed}")
