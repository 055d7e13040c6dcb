#!/usr/bin/env python3
"""Gathers the licences of the third parties' code in a package, with a folder for each.

It fails if one of them has no licence to be found.
"""

import argparse
import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

Licences = Iterator[tuple[str, list[Path]]]


def of_web_viewer(build: Path) -> Licences:
    package = build / "web-viewer/package"
    yield "supersplat-viewer", [package / "LICENSE", package / "THIRD_PARTY_NOTICES.md"]


def of_conda(prefix: Path, names: Iterable[str]) -> Licences:
    """Each name is that of a package in the prefix, or of a file that one of them installed."""
    records = [json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    owners = {PurePosixPath(file).name: record for record in records for file in record["files"]}
    owners |= {record["name"]: record for record in records}
    for name in names:
        # auditwheel adds a hash to the name of a library that it copies.
        record = owners.get(re.sub(r"-[0-9a-f]{8}(?=\.)", "", Path(name).name))
        if record is None:
            sys.exit(f"No package in {prefix} is called {name}, or has such a file")
        package = Path(record["extracted_package_dir"])
        yield record["name"], [*package.glob("info/licenses/*"), *package.glob("share/licenses/*")]


def of_debian(name: str, copyright: Path) -> Licences:
    """Debian's copyright files refer to the common licences instead of quoting them."""
    common = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", copyright.read_text(errors="replace"))
    yield name, [copyright, *(path for path in map(Path, set(common)) if path.exists())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to fill")
    parser.add_argument("--build", type=Path, required=True, help="Stipple's build, for the page's viewer")
    parser.add_argument("--conda", nargs="+", metavar=("PREFIX", "NAME"), help="its packages or libraries")
    parser.add_argument("--debian", nargs="+", default=[], metavar="PACKAGE", help="installed packages")
    parser.add_argument("--sources", nargs="+", default=[], type=Path, help="folders from `apt-get source`")
    arguments = parser.parse_args()

    found = dict(of_web_viewer(arguments.build))
    if arguments.conda:
        found.update(of_conda(Path(arguments.conda[0]), arguments.conda[1:]))
    for package in arguments.debian:
        found.update(of_debian(package, Path("/usr/share/doc", package, "copyright")))
    for source in arguments.sources:
        found.update(of_debian(source.name, source / "debian/copyright"))

    for name, paths in found.items():
        if not paths:
            sys.exit(f"{name} came without a licence")
        folder = arguments.out / name
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            if path.is_dir():
                shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
            else:
                shutil.copyfile(path, folder / path.name)


if __name__ == "__main__":
    main()
