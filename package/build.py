"""Builds a wheel that carries its own runtime, from what `make` has built. Run `make package`."""

import re
import shutil
import sys
import sysconfig
from pathlib import Path

import tomllib
from bundle import Bundle
from environments import Environment, notices
from pyproject_metadata import StandardMetadata
from shell import run

ROOT = Path(__file__).resolve().parent.parent
MAIN, BUILD, TOOLS = ROOT / ".env", ROOT / "build", Path(sys.prefix)
WORK = BUILD / "package"
STAGE = WORK / "wheel"
# The oldest glibc is that of the compiler's sysroot.
TAG = "cp310-abi3-manylinux_{glibc}_" + sysconfig.get_platform().removeprefix("linux-")
# nanobind has the stable ABI from Python 3.12 on. Each older one gets a module of its own.
PYTHONS = ("3.10", "3.11", "3.12")
# Libraries of headers alone, which leave no file of their own in the wheel.
COMPILED_IN = ("cli11", "cpp-httplib", "nanobind", "nlohmann_json", "tomlplusplus", "xxhash")


def python_module(version: str, conda: str) -> Path:
    python, out = WORK / f"python{version}", WORK / f"module{version}"
    if not python.exists():
        only_forge = ("--override-channels", "--channel=conda-forge")
        run(conda, "create", "--yes", "--prefix", python, *only_forge, f"python={version}")
    nanobind = run(MAIN / "bin/python", "-m", "nanobind", "--cmake_dir").strip()
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER": MAIN / "bin/g++",
        "CMAKE_MAKE_PROGRAM": MAIN / "bin/ninja",
        "Python_EXECUTABLE": python / "bin/python",
        "nanobind_DIR": nanobind,
        "REVERIE_LIBRARY": BUILD / "libreverie.so",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    run(MAIN / "bin/cmake", "-GNinja", "-S", ROOT / "package", "-B", out, *flags)
    run(MAIN / "bin/cmake", "--build", out)
    (module,) = out.glob("_core.*.so")
    return module


def copy(source: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, folder))


def write_metadata(tag: str, third_party: str) -> None:
    found = re.search(r"project\(reverie VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert found
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = settings["project"]
    project |= {"version": found[1], "dynamic": []}
    project["dependencies"] = [d for d in project["dependencies"] if not d.startswith("torch")]
    scripts = "".join(f"{name} = {entry}\n" for name, entry in project["scripts"].items())
    info = STAGE / f"reverie-{found[1]}.dist-info"
    copy(ROOT / "LICENSE", info / "licenses")
    files = {
        "METADATA": str(StandardMetadata.from_pyproject(settings, ROOT).as_rfc822()),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: reverie\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
        "licenses/THIRD-PARTY.md": third_party,
    }
    for name, text in files.items():
        (info / name).write_text(text)


def main(conda: str) -> None:
    shutil.rmtree(STAGE, ignore_errors=True)
    for package in ("reverie", "reverie_launcher"):
        source = ROOT / "python" / package
        shutil.copytree(source, STAGE / package, ignore=shutil.ignore_patterns("__pycache__"))
    home = STAGE / "reverie_launcher"
    ours = [copy(BUILD / "bin/reverie", home), copy(BUILD / "libreverie.so", home)]
    ours += [copy(python_module(version, conda), STAGE / "reverie") for version in PYTHONS]

    environment, tools = Environment(MAIN), Environment(TOOLS)
    bundle = Bundle(home / "reverie-bundle", ours, [environment, tools])
    bundle.add_file(environment, "ssl/cacert.pem")
    bundle.add_file(tools, "fonts/DejaVuSans.ttf")
    bundle.add_plugin(environment, "lib/vips-modules-*/vips-heif.so")
    bundle.add_libraries()
    bundle.link_mkl(environment, WORK / "mkl")
    bundle.isolate()

    compiled_in = [environment.package(name) for name in COMPILED_IN]
    glibc = environment.package("sysroot_linux-64").version.replace(".", "_")
    write_metadata(TAG.format(glibc=glibc), notices([*bundle.packages, *compiled_in]))
    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    (ROOT / "dist").mkdir()
    run(sys.executable, "-m", "wheel", "pack", STAGE, "--dest-dir", ROOT / "dist")
    print(*(ROOT / "dist").iterdir())


if __name__ == "__main__":
    main(sys.argv[1])
