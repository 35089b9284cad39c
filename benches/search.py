#!/usr/bin/env python3
"""Times grep_search against ripgrep on a large project, start-up included. Fails past 1.25 times."""

import re
import sys
from functools import partial

from large_tree import arguments, medians, project

GOAL = 1.25
PATTERNS = ["RareFailure", r"def task\d*777\(", "(?i)rarefailure", "cache_limit = "]


def main() -> int:
    options, ratios = arguments(__doc__), []
    with project(options.binary, options.files) as tree:
        for pattern in PATTERNS:
            ours = partial(tree.tool, "grep_search", pattern=pattern)
            theirs = partial(tree.run, "rg", "--line-number", pattern, ".")
            page = ours()
            found = len(re.findall(r"\.py:\d+: ", page)) + sum(map(int, re.findall(r"\[(\d+) more", page)))
            assert found == len(theirs().splitlines()), f"the two disagree on {pattern}"
            space, ripgrep = medians(options.runs, ours, theirs)
            ratios.append(space / ripgrep)
            print(f"{pattern:22} {found:6} lines  space {space:.3f} s  ripgrep {ripgrep:.3f} s  {ratios[-1]:.2f}x")
    return int(max(ratios) > GOAL)


if __name__ == "__main__":
    sys.exit(main())
