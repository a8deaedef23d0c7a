"""Gives each parser generated input for a while, and lists every crash, hang and runaway use of memory."""

import resource
import signal
import sys
import time
import traceback
from argparse import ArgumentParser
from itertools import count

from tests.fuzzing.parsers import PARSERS

CASE_SECONDS = 2
MEMORY = 1 << 30


class Hang(BaseException):
    pass


def hang(*_):
    raise Hang


def search(name, first_seed, seconds):
    """Returns the number of distinct faults, having printed the first case of each."""
    parser, end, faults, accepted = PARSERS[name], time.process_time() + seconds, set(), 0
    for seed in count(first_seed):
        case = parser.case(seed)
        signal.setitimer(signal.ITIMER_VIRTUAL, CASE_SECONDS)
        try:
            accepted += parser.accepts(case)
        except (Exception, Hang) as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name != "hang"]
            if (fault := (type(error), frames[-1].filename, frames[-1].lineno)) not in faults:
                faults.add(fault)
                print(f"{name}, seed {seed}: {error!r:.200}\n  {case!r:.700}", flush=True)
                print(*traceback.format_list(frames[-3:]), sep="", flush=True)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if time.process_time() > end:
            break
    print(f"{name}: {seed - first_seed + 1:,} cases, {accepted:,} accepted, {len(faults)} faults", flush=True)
    return len(faults)


arguments = ArgumentParser(prog="python -m tests.fuzzing", description=__doc__)
arguments.add_argument("parsers", nargs="*", default=PARSERS, help=", ".join(PARSERS))
arguments.add_argument("--seed", type=int, default=0, help="of the first case")
arguments.add_argument("--seconds", type=float, default=60, help="of processor time for each parser")
options = arguments.parse_args()
resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
signal.signal(signal.SIGVTALRM, hang)
sys.exit(sum(search(name, options.seed, options.seconds) for name in options.parsers) > 0)
