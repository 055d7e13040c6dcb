"""The manual, the stub and the version agree with the package."""

import ast
import re
from pathlib import Path

import pytest
from support import globe

import stipple
from stipple import _native

ROOT = Path(__file__).resolve().parents[2]


def test_the_manuals_samples_run(client):
    stipple.write("garden.ply", globe(sh_degree=1))
    stipple.write("north.ply", globe(centre=(0, 0, 1)))
    stipple.write("south.ply", globe(centre=(0, 0, -1)))
    names = {"client": client}
    for language, code in re.findall(r"```(\w*)\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        if not code.startswith("# This needs a"):
            assert language == "python"
            try:
                exec(code, names)
            except stipple.UnsupportedError as error:
                if "made without the page's viewer" in str(error):
                    pytest.skip("needs a build that had npm")
                raise
    assert names["frame"].coverage[60, 80] > 0.5
    assert len({picture.read_bytes() for picture in names["pictures"]}) == 4


def test_the_stub_names_what_the_binding_has():
    def declared(scope):
        return {node.name: node for node in scope.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    stub = declared(ast.parse(Path(_native.__file__).with_name("_native.pyi").read_text()))
    assert {*stub, "version"} == public(vars(_native))
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            assert public(declared(node)) == public(vars(getattr(_native, name)))


def test_the_version_is_the_projects():
    assert f"project(stipple VERSION {stipple.__version__} " in (ROOT / "CMakeLists.txt").read_text()
