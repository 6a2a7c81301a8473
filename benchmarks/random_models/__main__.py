"""Put random problems to symbayes, and count how its answers fare against the oracle.

    python -m benchmarks.random_models [COUNT] [--seed N] [--processes N] [--symbolic]

Problem k has the seed N + k, so `1 --seed S` repeats one. The status is 1 if there was a fault.
"""

import argparse
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import inf
from pathlib import Path

from .trial import FAULTS, Trial

METHODS = ("exact", "numeric", "sampled", "refused", "none")
VERDICTS = ("right", "not comparable", "oracle failure", "unanswered", *FAULTS)


class OutOfTime(BaseException):
    """Not an Exception, so that nothing on the way up takes it for its own."""


def _interrupt(*_):
    raise OutOfTime


def capped(work, seconds):
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds, 1)
    try:
        return work()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def run(seed, cap, folder, symbolic):
    """The outcomes of one problem, and the CPU time that the product took."""
    trial, start = Trial(seed, symbolic), time.process_time()
    try:
        answers = capped(trial.answers, cap)
    except OutOfTime:
        outcomes, seconds = trial.all_ended("none", "hang", f"over {cap} s of CPU"), cap
    else:
        seconds = time.process_time() - start
        outcomes = trial.judged(answers)
    if folder:
        (folder / f"{seed}.bayes").write_text(f"{trial.annotated(outcomes)}# {seconds:.2f} s\n")
    if any(outcome.verdict in FAULTS or outcome.stopped for outcome in outcomes):
        print(trial.annotated(outcomes), file=sys.stderr)
    return outcomes, seconds


def report(results):
    outcomes = [outcome for each, _ in results for outcome in each]
    answered = [outcome for outcome in outcomes if outcome.method in METHODS[:3]]
    methods, verdicts = Counter(o.method for o in outcomes), Counter(o.verdict for o in outcomes)
    own_check = {
        "stopped a result": sum(outcome.stopped for outcome in outcomes),
        "could not run": sum(not outcome.checked for outcome in answered),
    }
    print(f"{len(results)} problems, {len(outcomes)} questions")
    for title, counts in (
        ("Method", {method: methods[method] for method in METHODS}),
        ("Against the oracle", {verdict: verdicts[verdict] for verdict in VERDICTS}),
        ("The product's own check", own_check),
    ):
        print(f"\n{title}")
        for name, count in counts.items():
            print(f"  {name:18}{count:6}{count / len(outcomes):8.1%}")
    times = sorted(seconds for _, seconds in results)
    mean, median = sum(times) / len(times), times[len(times) // 2]
    print(f"\nCPU for a problem: median {median:.2f} s, mean {mean:.2f} s, most {times[-1]:.1f} s")
    return any(verdicts[fault] for fault in FAULTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int, nargs="?", default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--symbolic", action="store_true", help="put the values in afterwards")
    parser.add_argument("--cap", type=float, default=20, help="seconds of CPU for a problem")
    parser.add_argument("--keep", type=Path, help="write each problem here, with its outcomes")
    parser.add_argument("--minutes", type=float, default=inf, help="stop then, and report")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    seeds = range(options.seed, options.seed + options.count)
    results, deadline = [], time.monotonic() + 60 * options.minutes
    with ProcessPoolExecutor(options.processes) as pool:
        work = partial(run, cap=options.cap, folder=options.keep, symbolic=options.symbolic)
        for result in pool.map(work, seeds):
            results.append(result)
            if time.monotonic() > deadline:
                pool.shutdown(cancel_futures=True)
                break
    sys.exit(report(results))


if __name__ == "__main__":
    main()
