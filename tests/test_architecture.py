"""Imports point only down the layers, and only to the standard library."""

import ast
import sys
import unittest

from tests import ROOT

PACKAGE = ROOT / "src" / "llm_handshake"
LAYERS = (
    "__main__ | cli | bench sources catalogue | engine | probes | verdicts | rules | reporting"
    " | wire | http | mock | config | report | common"
)
DEPTH = {name: depth for depth, layer in enumerate(LAYERS.split("|")) for name in layer.split()}
# The mock shares no code with what it tests, and reporting knows only reports.
APART = {"mock": {"wire", "http", "rules"}, "reporting": {"http", "wire", "mock"}}


def imports(path):
    """The top-level name of everything that a module imports; `.name` for one of our own."""
    package = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.ImportFrom):
            base = [
                *package[: len(package) - node.level + 1],
                *filter(None, (node.module or "").split(".")),
            ]
            yield from ("." + [*base, alias.name][0] for alias in node.names)


class ArchitectureTest(unittest.TestCase):
    def test_imports_point_down_and_need_nothing_installed(self):
        for path in PACKAGE.rglob("*.py"):
            layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
            for name in (
                set() if layer == "__init__" else set(imports(path)) - {".__version__", f".{layer}"}
            ):
                with self.subTest(module=str(path.relative_to(PACKAGE)), imports=name):
                    if name.startswith("."):
                        self.assertGreater(DEPTH[name[1:]], DEPTH[layer])
                        self.assertNotIn(name[1:], APART.get(layer, ()))
                        self.assertTrue(name != ".mock" or layer == "cli")
                    else:
                        self.assertIn(name, sys.stdlib_module_names)
