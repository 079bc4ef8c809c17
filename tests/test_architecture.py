"""Imports point only down the layers, never in a circle, and only to the standard library."""

import ast
import graphlib
import sys
import unittest

from tests import ROOT

PACKAGE = ROOT / "src" / "llm_handshake"
LAYERS = (
    "__main__ | cli | reporting | bench sources | engine | catalogue | agents apis | dialects"
    " | probes | rules | formats | verdicts | wire | findings"
    " | mock | http | config | report | common"
)
DEPTH = {name: depth for depth, layer in enumerate(LAYERS.split("|")) for name in layer.split()}
# The mock shares no code with what it tests, and the formats know only reports.
APART = {"mock": {"wire", "http", "rules"}, "formats": {"http", "wire", "mock"}}
# The one exception. It reads and writes nothing, so it cannot hide a bug of the client's.
LISTENER = "http.listener"


def module_name(path):
    """Its dotted name inside the package. The package itself is the empty name."""
    parts = path.relative_to(PACKAGE).with_suffix("").parts
    return ".".join(part for part in parts if part != "__init__")


MODULES = {module_name(path): path for path in PACKAGE.rglob("*.py")}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}


def layer_of(module):
    return module.partition(".")[0]


def running_nodes(node):
    """As ast.walk, without what is imported only for types."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield from running_nodes(child)


def own_imports(module, walk=ast.walk):
    """Our modules that it imports, even inside a function."""
    package = MODULES[module].relative_to(PACKAGE).parts[:-1]
    for node in walk(TREES[module]):
        if not isinstance(node, ast.ImportFrom) or not node.level:
            continue
        source = list(package[: len(package) - node.level + 1])
        if node.module:
            source.append(node.module)
        for alias in node.names:
            submodule = ".".join([*source, alias.name])
            if submodule in MODULES:
                yield submodule
            elif submodule != "__version__":
                yield ".".join(source)


def outside_imports(module):
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


class ArchitectureTest(unittest.TestCase):
    def test_imports_point_down(self):
        for module in MODULES.keys() - {""}:
            layer = layer_of(module)
            for imported in set(own_imports(module)):
                other = layer_of(imported)
                if other == layer or (layer, imported) == ("mock", LISTENER):
                    continue
                with self.subTest(module=module, imports=imported):
                    self.assertGreater(DEPTH[other], DEPTH[layer])
                    self.assertNotIn(other, APART.get(layer, ()))
                    self.assertTrue(other != "mock" or layer == "cli")

    def test_the_listener_brings_none_of_the_client_into_the_mock(self):
        imported = [*own_imports(LISTENER), *own_imports("http")]
        self.assertNotIn("http", map(layer_of, imported))

    def test_nothing_needs_to_be_installed(self):
        for module in MODULES:
            for imported in outside_imports(module):
                self.assertIn(layer_of(imported), sys.stdlib_module_names, module)

    def test_no_imports_form_a_circle(self):
        graph = {module: set(own_imports(module, running_nodes)) for module in MODULES}
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            self.fail(" imports ".join(reversed(error.args[1])))
