#!/usr/bin/env python3
"""Build dist/llm-handshake.pyz from src/. The same source gives the same bytes on any machine."""

from __future__ import annotations

import argparse
import io
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "src"
SHIPPED = {".py", ".typed", ".json", ".css", ".js", ".ini"}
MAIN = ROOT / "scripts" / "zipapp_main.py"


def build() -> bytes:
    package = (path for path in (SOURCE / "llm_handshake").rglob("*") if path.suffix in SHIPPED)
    members = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in package}
    members |= {"__main__.py": MAIN.read_bytes(), "LICENSE": (ROOT / "LICENSE").read_bytes()}
    output = io.BytesIO()
    output.write(b"#!/usr/bin/env python3\n")
    # Stored, not deflated: zlib builds differ in their output, and inflating slows every start.
    with zipfile.ZipFile(output, "w") as archive:
        for name in sorted(members):
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, members[name].replace(b"\r\n", b"\n"))
    return output.getvalue()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if the file is stale"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "dist" / "llm-handshake.pyz")
    args = parser.parse_args()
    if args.check:
        if args.output.is_file() and args.output.read_bytes() == build():
            return 0
        print(f"{args.output} is stale: run python scripts/build_zipapp.py", file=sys.stderr)
        return 1
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_bytes(build())
    args.output.chmod(0o755)
    return 0


if __name__ == "__main__":
    sys.exit(main())
