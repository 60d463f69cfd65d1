"""Gathers the libraries that our binaries need, and hides them from the rest of the process.

Another LibTorch, MKL, OpenMP or libstdc++ may be loaded before or after ours. Renaming files, as
auditwheel does, is not enough then: torch loads some of them globally, and the dynamic linker joins
C++'s inline statics across a whole process. So every symbol that we bundle is renamed too.
"""

import os
import re
import shutil
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile
from environments import Environment, Package
from shell import run

# On every Linux that can install the wheel.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|gcc_s))\.so.*")
# libvips links FFTW, which is GPL, for Fourier transforms. MKL has the same interface.
IN_MKL = re.compile(r"lib(mkl_.*|fftw3)\.so.*")
MKL = "libmkl.so"
# Reverie has no Fourier transform, sparse matrix or complex number, and their kernels are large.
UNUSED_IN_MKL = re.compile(r"(Dfti|fftw_|mkl_sparse_|cblas_[cz]|[cz](?!blas))\w+")
# Looked up by name, from outside the bundle or while running.
ENTRY_POINTS = {"PyInit__core", "g_module_check_init"}
PATCHELF = Path(sys.prefix) / "bin/patchelf"


def needed(binary: Path) -> list[str]:
    return run(PATCHELF, "--print-needed", binary).split()


def symbols(binary: Path, *, defined: bool) -> set[str]:
    with binary.open("rb") as file:
        return {
            symbol.name
            for symbol in ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
            if symbol.name
            and symbol["st_shndx"] != "SHN_ABS"
            and (symbol["st_shndx"] != "SHN_UNDEF") == defined
        }


def without_prefix(content: bytes, prefix: Path, replacement: bytes) -> bytes:
    """Conda writes its prefix into C strings, for plug-ins and settings. Their length is kept."""
    old = os.fsencode(prefix)
    return re.sub(
        re.escape(old) + rb"[^\0]*",
        lambda found: found[0].replace(old, replacement).ljust(len(found[0]), b"\0"),
        content,
    )


class Bundle:
    def __init__(self, folder: Path, ours: list[Path], environments: list[Environment]) -> None:
        folder.mkdir()
        self.packages: set[Package] = set()
        self._folder, self._environments = folder, environments
        self._binaries = list(ours)
        self._files = {binary.name: binary for binary in ours}  # By the name that others ask for.

    def add_file(self, environment: Environment, name: str) -> None:
        source = environment.prefix / name
        self.packages.add(environment.owner(source))
        shutil.copy(source, self._folder)

    def add_plugin(self, environment: Environment, pattern: str) -> None:
        (source,) = environment.prefix.glob(pattern)
        self._add_binary(environment, source, source.name)

    def add_libraries(self) -> None:
        for binary in self._binaries:  # It grows meanwhile.
            for name in needed(binary):
                if not (name in self._files or SYSTEM.fullmatch(name) or IN_MKL.fullmatch(name)):
                    environment = self._provider(name)
                    source = (environment.prefix / "lib" / name).resolve()
                    self._files[name] = self._add_binary(
                        environment, source, f"reverie-{source.name}"
                    )

    def link_mkl(self, environment: Environment, folder: Path) -> None:
        """Only the routines in use. Whole, MKL is 300 MB, and loads its kernels globally."""
        mkl, tools = environment.package("mkl"), environment.prefix / "bin"
        if not (folder := folder / mkl.version).exists():
            pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--prefix", folder)
            run(*pip, f"mkl-static=={mkl.version}")
        offered = symbols(environment.prefix / "lib/libmkl_intel_lp64.so", defined=True)
        used = offered & set().union(*(symbols(each, defined=False) for each in self._binaries))
        exports = folder / "exports.map"
        exports.write_text(f"{{ global: {'; '.join(sorted(used))}; local: *; }};")
        unused = sorted(filter(UNUSED_IN_MKL.fullmatch, used))
        (absent := folder / "absent.c").write_text(
            "#include <err.h>\n"
            + "".join(f'void {n}(void) {{ errx(1, "the wheel lacks {n}"); }}\n' for n in unused)
        )
        parts = [folder / f"lib/libmkl_{part}.a" for part in ("intel_lp64", "gnu_thread", "core")]
        linked = self._files[MKL] = self._folder / f"reverie-{MKL}"
        flags = ["-shared", "-fPIC", "-Wl,--gc-sections,--no-undefined"]
        flags += [f"-Wl,--version-script={exports}", *(f"-u{name}" for name in sorted(used))]
        group = f"-Wl,--start-group,{','.join(map(str, parts))},--end-group"
        openmp = environment.prefix / "lib/libomp.so"
        run(tools / "gcc", *flags, absent, group, openmp, "-lm", "-o", linked)
        self._binaries.append(linked)
        self.packages.add(mkl)

    def isolate(self) -> None:
        tools = self._environments[0].prefix / "bin"
        libc = Path(run(tools / "gcc", "-print-file-name=libc.so.6").strip())
        defined = set().union(*(symbols(each, defined=True) for each in self._binaries))
        renames = self._folder / "renames"
        private = defined - ENTRY_POINTS - symbols(libc, defined=True)
        renames.write_text("".join(f"{name} {name}.reverie\n" for name in sorted(private)))
        for binary in self._binaries:
            run(tools / "x86_64-conda-linux-gnu-strip", "--strip-unneeded", binary)
            run(PATCHELF, "--rename-dynamic-symbols", renames, binary)
            self._relink(binary)
        renames.unlink()

    def _relink(self, binary: Path) -> None:
        folders = (self._folder, self._folder.parent)
        search = ":".join(f"$ORIGIN/{os.path.relpath(each, binary.parent)}" for each in folders)
        changes = ["--set-soname", binary.name] if binary.parent == self._folder else []
        for name in needed(binary):
            if not SYSTEM.fullmatch(name):
                file = self._files[MKL if IN_MKL.fullmatch(name) else name]
                changes += ["--replace-needed", name, file.name]
        run(PATCHELF, *changes, binary)
        run(PATCHELF, "--force-rpath", "--set-rpath", search, binary)

    def _provider(self, name: str) -> Environment:
        for environment in self._environments:
            source = environment.prefix / "lib" / name
            if source.exists() and not environment.owner(source).is_gpl:
                return environment
        sys.exit(f"there is no build of {name} that is free of the GPL")

    def _add_binary(self, environment: Environment, source: Path, name: str) -> Path:
        binary = self._folder / name
        if not binary.exists():
            package = environment.owner(source)
            # Only the system's fonts are of use to us.
            root = b"" if package.name == "fontconfig" else b"/dev/null"
            content = without_prefix(source.read_bytes(), environment.prefix, root)
            # LLVM's OpenMP aborts if it finds that another copy has left this mark.
            binary.write_bytes(content.replace(b"__KMP_REGISTERED_LIB", b"__REV_REGISTERED_LIB"))
            self._binaries.append(binary)
            self.packages.add(package)
        return binary
