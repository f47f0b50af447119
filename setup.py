"""Builds the C libraries with make, and bundles them and all that they load into the package."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

TOOLS = {"cc": "gcc", "make": "make", "flex": "flex", "bison": "bison", "patchelf": "patchelf"}
HEADERS = {
    "stdio.h": "libc6-dev",
    "pcre2.h": "libpcre2-dev",
    "utf8proc.h": "libutf8proc-dev",
    "jansson.h": "libjansson-dev",
    "sha2.h": "libmd-dev",
    "zlib.h": "zlib1g-dev",
    "cblas.h": "libopenblas-dev",
    "z3.h": "libz3-dev",
    "coin/Cbc_C_Interface.h": "coinor-libcbc-dev",
    "zip.h": "libzip-dev",
    "expat.h": "libexpat1-dev",
    "sqlite3.h": "libsqlite3-dev",
    "microhttpd.h": "libmicrohttpd-dev",
}
# Their sonames differ between releases of Debian, so each is found by the name that a linker takes.
LOADED_ON_FIRST_USE = ["openblas", "z3", "CbcSolver", "zip", "expat", "sqlite3", "microhttpd"]
ON_EVERY_SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z))\.so")


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def has_header(header: str) -> bool:
    source = f"#if !__has_include(<{header}>)\n#error\n#endif\n".encode()
    return subprocess.run(["cc", "-E", "-"], input=source, capture_output=True).returncode == 0


def require_packages() -> None:
    missing = [package for tool, package in TOOLS.items() if not shutil.which(tool)]
    missing += [p for header, p in HEADERS.items() if "gcc" in missing or not has_header(header)]
    if missing:
        raise SystemExit(
            "Building Proviso needs packages that are missing. On Debian or Ubuntu, run:\n"
            f"    sudo apt-get install {' '.join(missing)}"
        )


def needed_by(libraries: Iterable[Path]) -> dict[str, Path]:
    """By soname, all that they need and that a system may lack."""
    listed = "".join(output("ldd", library) for library in libraries)
    found = re.findall(r"(\S+) => (/.*) \(0x", listed)
    return {name: Path(path) for name, path in found if not ON_EVERY_SYSTEM.match(name)}


def copy_licence(library: Path, folder: Path) -> None:
    """A bundled library travels with its copyright file, where Debian's tools can find one."""
    if not shutil.which("dpkg-query"):
        return
    pattern = f"*/{library.resolve().name}"
    owner = subprocess.run(["dpkg-query", "-S", pattern], capture_output=True, text=True).stdout
    package = owner.partition(":")[0]
    if (notice := Path("/usr/share/doc", package, "copyright")).is_file():
        shutil.copyfile(notice, folder / f"{package}.copyright")


def bundle(folder: Path) -> None:
    own = sorted(Path("build/lib").glob("libproviso*.so.0"))
    for path in own:
        output("strip", "--strip-debug", "-o", folder / path.name, path)
    # Compiled rules link some of these too, so they keep their names.
    linked = {name: path for name, path in needed_by(own).items() if "libproviso" not in name}
    # Under its own soname, a copy of SQLite or OpenSSL would also be used by Python's modules.
    loaded, private = {}, {}
    for name in LOADED_ON_FIRST_USE:
        path = Path(output("cc", f"-print-file-name=lib{name}.so").strip())
        soname = output("patchelf", "--print-soname", path).strip()
        loaded[soname], private[soname] = path, f"proviso-lib{name}.so"
    loaded |= needed_by(loaded.values())
    private = {name: f"proviso-{name}" for name in loaded.keys() - linked} | private
    for name, path in (loaded | linked).items():
        copy = shutil.copyfile(path, folder / private.get(name, name))
        output("patchelf", "--set-rpath", "$ORIGIN", copy)
        output("patchelf", "--set-soname", copy.name, copy)
        for needed in private.keys() & output("patchelf", "--print-needed", copy).split():
            output("patchelf", "--replace-needed", needed, private[needed], copy)
        copy_licence(path, folder)


class BuildWithLibraries(build_py):
    def run(self) -> None:
        require_packages()
        # A user's own CI sets `CI`, which would make a newer compiler's warnings errors.
        settings = [f"-j{os.cpu_count()}", "NO_INSTALL=1", "CI="]
        subprocess.run(["make", *settings, "libraries"], check=True)
        super().run()
        if self.editable_mode:
            return
        folder = Path(self.build_lib, "proviso/lib")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        bundle(folder)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        glibc = platform.libc_ver()[1].replace(".", "_")
        return "py3", "none", f"manylinux_{glibc}_{platform.machine()}"


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r"^VERSION := (.*)", Path("Makefile").read_text(), re.MULTILINE)[0],
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildWithLibraries, "bdist_wheel": WheelForAnyPython},
    options={"build": {"build_base": "build/python"}},
)
