"""python -m svmbench.experiments.stress [COUNT [FIRST_SEED [SOLVER,...]]] [--matrices]"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence

from svmbench.core.lookup import solver_names

from . import examine, examine_matrix


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=2000)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("solvers", nargs="?", default=",".join(solver_names()))
    parser.add_argument("--matrices", action="store_true", help="nearly semidefinite kernels")
    parser.add_argument("--seconds", type=float, default=0.03, help="the time limit of a solve")
    asked = parser.parse_args(words)
    look = examine_matrix if asked.matrices else examine
    tally: defaultdict[str, Counter[str]] = defaultdict(Counter)
    broken = 0
    for seed in range(asked.first_seed, asked.first_seed + asked.count):
        try:
            results, faults = look(seed, asked.solvers.split(","), asked.seconds)
        except BaseException as error:
            error.add_note(f"at seed {seed}")
            raise
        for name, result in results.items():
            tally[name][result.status.value] += 1
        for fault in faults:
            print(f"seed {seed}: {fault}", flush=True)
        broken += len(faults)
    for name, statuses in tally.items():
        print(f"{name:12}", dict(statuses.most_common()))
    print(f"{broken} broken promises")
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
