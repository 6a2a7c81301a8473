"""Judge random right and wrong claims. The exit status is 1 for a false verdict, or 2% undecided.

python -m benchmarks.random_claims [--count N] [--seed N] [--kind KIND] [--jobs N] [--explain] [-v]
"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain

from .models import KINDS
from .trial import run_batch


def batch(options, start):
    """The models take turns."""
    models = [model for kind in options.kind or KINDS for model in KINDS[kind]]
    model = models[start // options.batch % len(models)]
    pairs = min(options.batch, options.count - start)
    return run_batch(model, f"{options.seed}:{start}", pairs, options.explain)


def parsed_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=5000, help="right claims, and as many wrong")
    parser.add_argument("--batch", type=int, default=50, help="of each, about one problem")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kind", choices=KINDS, nargs="+", help="only these kinds of model")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--explain", action="store_true", help="look for proofs and slips too")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the undecided too")
    return parser.parse_args()


def main():
    options, start, counts = parsed_options(), time.perf_counter(), Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        batches = pool.map(partial(batch, options), range(0, options.count, options.batch))
        for truth, verdict, note in chain.from_iterable(batches):
            counts[truth, verdict] += 1
            if verdict != truth and (options.verbose or verdict != "undecided"):
                print(f"# {truth}, but judged {verdict}\n{note}\n", flush=True)
    for (truth, verdict), number in sorted(counts.items()):
        print(f"{truth} claims judged {verdict}: {number}")
    print(f"{time.perf_counter() - start:.0f} s")
    false = counts["right", "wrong"] + counts["wrong", "right"]
    undecided = counts["right", "undecided"] + counts["wrong", "undecided"]
    return int(false > 0 or undecided >= 0.02 * counts.total())


if __name__ == "__main__":
    sys.exit(main())
