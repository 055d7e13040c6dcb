#!/usr/bin/env python3
"""Turns GCC's compile commands into ones for clang-tidy, with headers that Clang has precompiled.

Parsing those headers is most of what linting a file costs. Each file of a unity build gets a command of its
own, so a file that leans on its neighbours' includes shows here.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

GCC_HEADER = re.compile(r" -Winvalid-pch -include (\S*cmake_pch\.hxx)")

# Clang refuses a header that was precompiled with another of these.
CODE_GENERATION = re.compile(r" -(fPI[CE]|O\d)\b")


def files_of(unit: str) -> list[str]:
    return re.findall(r'#include "(.*)"', Path(unit).read_text()) if "/Unity/" in unit else [unit]


def main() -> None:
    clang, commands, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).resolve()
    entries = [entry for entry in json.loads(commands.read_text()) if "cmake_pch" not in entry["file"]]
    precompiled: dict[str, Path] = {}
    for entry in entries:
        header = GCC_HEADER.search(entry["command"])
        entry["command"] = CODE_GENERATION.sub("", GCC_HEADER.sub("", entry["command"]))
        if header is None:
            continue
        if header[1] not in precompiled:
            output = precompiled[header[1]] = folder / f"{len(precompiled)}.pch"
            words = shlex.split(entry["command"])
            flags = [*words[1 : words.index("-o")], "-w", "-fpch-instantiate-templates", "-xc++-header"]
            subprocess.run([clang, "--driver-mode=g++", *flags, header[1], "-o", output], check=True)
        entry["command"] += f" -include-pch {precompiled[header[1]]}"
    singles = [
        entry | {"file": file, "command": entry["command"].replace(entry["file"], file)}
        for entry in entries
        for file in files_of(entry["file"])
    ]
    (folder / "compile_commands.json").write_text(json.dumps(singles))


if __name__ == "__main__":
    main()
