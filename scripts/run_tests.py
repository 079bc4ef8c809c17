#!/usr/bin/env python3
"""Run the default test suite, which needs nothing installed and no network.

With a name (live, spec, browser, shell, ...) it runs the suite in tests/NAME instead.
"""

from __future__ import annotations

import argparse
import os
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    suites = sorted({path.parent.name for path in (ROOT / "tests").glob("*/test_*.py")})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=suites)
    parser.add_argument("-v", "--verbose", action="store_true")
    args = parser.parse_args()
    os.chdir(ROOT)
    sys.path.insert(0, str(ROOT))
    files = sorted(Path("tests", args.suite or "").glob("test_*.py"))
    tests = unittest.defaultTestLoader.loadTestsFromNames(
        [".".join(path.with_suffix("").parts) for path in files]
    )
    result = unittest.TextTestRunner(verbosity=1 + args.verbose).run(tests)
    # A failed or skipped subtest is listed on its own, under the test that it belongs to.
    failed = len(
        {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    )
    skipped = sum(not hasattr(test, "test_case") for test, _ in result.skipped)
    print(
        f"{max(0, result.testsRun - failed - skipped)} passed, {failed} failed, {skipped} skipped"
    )
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
