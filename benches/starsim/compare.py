"""Times the well-mixed epidemic on one thread, in Shoal and in Starsim, and prints the ratio.

Run it with `scripts/starsim`. Making the people is not timed on either side.
"""

import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import starsim as ss

PEOPLE = 1_000_000
DAYS = 60
R0 = 2.0
CONTACTS = 10
DAYS_INFECTIOUS = 7
ROUNDS = 3
TARGET = 40


class Run(NamedTuple):
    seconds: float
    attack: float


def run_shoal(program: str) -> Run:
    flags = f"--well-mixed --r0 {R0} --people {PEOPLE} --days {DAYS} --threads 1"
    output = subprocess.check_output([program, *flags.split()], text=True)
    last_census, attack, _ = (line.split() for line in output.splitlines()[-3:])
    if int(last_census[0]) != DAYS:
        sys.exit(f"the epidemic ended early:\n{output}")
    return Run(float(last_census[-1]), float(attack[1]))


def run_starsim(people: int) -> Run:
    disease = ss.SIR(
        beta=ss.probperday(R0 / (CONTACTS * DAYS_INFECTIOUS)),
        init_prev=ss.bernoulli(p=0.001),
        dur_inf=ss.constant(v=ss.days(DAYS_INFECTIOUS)),
        p_death=ss.bernoulli(p=0),
    )
    network = ss.RandomNet(n_contacts=CONTACTS)
    # Starsim takes a step on the first day and on the last.
    days = {"start": ss.days(0), "stop": ss.days(DAYS - 1), "dt": ss.days(1)}
    sim = ss.Sim(n_agents=people, diseases=disease, networks=network, verbose=0, **days)
    sim.init()
    start = time.perf_counter()
    sim.run()
    seconds = time.perf_counter() - start
    return Run(seconds, 1 - float(sim.results.sir.n_susceptible[-1]) / people)


def report(name: str, runs: list[Run]) -> float:
    """Prints and returns the median nanoseconds for a person and a day."""
    if not all(0.1 < run.attack < 0.81 for run in runs):
        sys.exit(f"{name} did not have an outbreak with an R0 of {R0}: {runs}")
    cost = statistics.median(run.seconds for run in runs) * 1e9 / (PEOPLE * DAYS)
    print(f"{name:<8}{cost:8.2f} ns a person and day, attack {runs[0].attack:.3f}")
    return cost


def main(program: str) -> None:
    # This compiles Starsim's kernels.
    run_starsim(1000)
    rounds = [(run_shoal(program), run_starsim(PEOPLE)) for _ in range(ROUNDS)]
    shoal = report("shoal", [pair[0] for pair in rounds])
    ratio = report("starsim", [pair[1] for pair in rounds]) / shoal
    verdict = "met" if ratio >= TARGET else "MISSED"
    print(f"epidemic_starsim: ratio {ratio:.1f}, target {TARGET}: {verdict}")


if __name__ == "__main__":
    main(sys.argv[1])
