"""Run benchmarks and write their output into the docs: `python -m benchmarks [NAME ...]`, by default all.

A page marks the place of one with `<!-- benchmark: NAME [ARGUMENTS] -->` and `<!-- end -->`.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- benchmark: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def refresh(page, command):
    print(f"{page.name}: {command}", file=sys.stderr)
    name, *arguments = command.split()
    output = subprocess.check_output([sys.executable, "-m", f"benchmarks.{name}", *arguments], cwd=ROOT, text=True)

    def fill(block):
        return f"{block[1]}{output.strip()}\n{block[3]}" if block[2] == command else block[0]

    page.write_text(BLOCK.sub(fill, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    wanted = sys.argv[1:]
    for page in sorted((ROOT / "docs").glob("*.md")):
        for _, command, _ in BLOCK.findall(page.read_text(encoding="utf-8")):
            if not wanted or command in wanted or command.split()[0] in wanted:
                refresh(page, command)
