"""Has real Hive answer every case in testdata/conformance again, and stores or checks the answers."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

CASES = Path(__file__).parent.parent / "testdata/conformance/hive-4.1.jsonl"


def verdict(case: dict[str, Any]) -> object:
    """An answer without the wording of errors, or the rows before one."""
    return "error" if "error" in case else (case["rows"], case.get("rewritten_b64"))


def main() -> None:
    lines = CASES.read_bytes().splitlines(keepends=True)
    judge = ["java", "-cp", os.environ["JUDGE_CLASSPATH"], "Judge"]
    answers = subprocess.run(judge, input=b"".join(lines), stdout=subprocess.PIPE, check=True).stdout.splitlines()
    changed = []
    for index, (old, new) in enumerate(zip(map(json.loads, lines), map(json.loads, answers), strict=True)):
        if verdict(old) != verdict(new):
            changed.append(old["id"])
            lines[index] = json.dumps(new, separators=(",", ":")).encode() + b"\n"
    print(f"Hive answered {len(lines)} cases; changed: {', '.join(changed) or 'none'}")
    if "--check" in sys.argv:
        sys.exit(bool(changed))
    CASES.write_bytes(b"".join(lines))


if __name__ == "__main__":
    main()
