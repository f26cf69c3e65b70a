"""Timing calls that take turns, in one process or in several. It needs only Python itself."""

import contextlib
import json
import statistics
import subprocess
import sys
import time


def seconds_of(call, at_least):
    """The mean time of a warmed-up call, repeated for at least that many seconds."""
    count, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < at_least:
        call()
        count += 1
    return elapsed / count


def medians(rounds):
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def interleaved(calls, rounds, min_seconds=0.05):
    """The median seconds of each warmed-up call, from rounds in which the calls take turns."""
    return medians(
        [
            {name: seconds_of(call, min_seconds) for name, call in calls.items()}
            for _ in range(rounds)
        ]
    )


def work(calls_for):
    """Answer each case on the standard input with one round of the calls of `calls_for(*case)`."""
    last = None
    for line in sys.stdin:
        if line != last:
            with contextlib.redirect_stdout(sys.stderr):
                last, calls = line, calls_for(*json.loads(line))
        for call in calls.values():  # this compiles them, and later refills the caches
            call()
        print(json.dumps(interleaved(calls, 1, 0.2)), flush=True)


class Worker(subprocess.Popen):
    """A process that runs `work`."""

    def __init__(self, command, environment):
        super().__init__(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def round(self, case):
        print(json.dumps(case), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())


def side_by_side(workers, case, rounds):
    """As `interleaved`, for the calls of several workers. The first round only warms them up."""
    return medians(
        [
            {name: time for each in workers for name, time in each.round(case).items()}
            for _ in range(1 + rounds)
        ][1:]
    )
