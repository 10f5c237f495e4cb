"""The sweep's two stages: screen every row with few cohorts, then confirm the worst with many."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from validation import costs, judge
from validation.trial import KINDS, Trial, run_trial

CONFIRMED = 10  # rows, each with the kind of trial that looked wrong


@dataclass(frozen=True)
class Findings:
    """The outcomes of each stage, as (row number, line of the results file) pairs."""

    screen: list
    confirmation: list
    suspected: frozenset  # the (row number, check) pairs that the confirmation is to decide
    unfinished: int  # trials

    @property
    def families(self):
        """The cells that are judged together, by a heading."""
        screened = judge.cells_of(self.screen)
        repeated = judge.cells_of(self.confirmation)
        confirmed = [cell for cell in repeated if (cell.row, cell.check) in self.suspected]
        return {
            "Screen, all rows together": judge.pooled(screened),
            "Screen, by row": screened,
            "Confirmation of the suspects": confirmed,
            "Other checks of those cohorts": [cell for cell in repeated if cell not in confirmed],
        }

    @property
    def errors(self):
        """The outcomes of trials that raised anything but a refusal."""
        return [(row, one) for row, one in (*self.screen, *self.confirmation) if one["error"]]

    @property
    def has_failed(self):
        """Whether any trial raised an error, or any check is shown to be out of bounds."""
        return bool(self.errors) or any(map(judge.failures, self.families.values()))


def sweep(rows, results, *, scale=1.0, jobs=1, confirm=True, run=True):
    """Sweep ``rows``, a dictionary by their numbers. Without ``run``, only read the results."""

    def outcomes_of(trials):
        if run:
            run_missing([trial for _, trial in trials], results, jobs)
        finished = results.outcomes
        return [(number, finished[trial.key]) for number, trial in trials if trial.key in finished]

    screen_trials = [
        (number, Trial(row, "screen", kind, cohort))
        for number, row in rows.items()
        for kind in KINDS
        for cohort in range(costs.screen_cohorts(row, kind, scale))
    ]
    screen = outcomes_of(screen_trials)
    worst = _worst(screen_trials, screen) if confirm else {}
    confirm_trials = [
        (number, Trial(rows[number], "confirm", kind, cohort))
        for number, kind in worst
        for cohort in range(costs.confirm_cohorts(rows[number], kind, scale))
    ]
    confirmation = outcomes_of(confirm_trials)
    suspected = {(number, check) for (number, _), checks in worst.items() for check in checks}
    unfinished = len(screen_trials) + len(confirm_trials) - len(screen) - len(confirmation)
    return Findings(screen, confirmation, frozenset(suspected), unfinished)


def _worst(trials, outcomes):
    """Map the (row number, kind) pairs that most need more cohorts to their suspect checks."""
    kinds = {trial.key: trial.kind for _, trial in trials}
    cheapest_kind = {}
    for number, outcome in outcomes:  # in the order of KINDS, which is that of their costs
        for check in outcome["readings"]:
            cheapest_kind.setdefault((number, check), kinds[outcome["key"]])
    worst = {}
    for cell in judge.suspects(judge.cells_of(outcomes)):
        place = (cell.row, cheapest_kind[cell.row, cell.check])
        if place in worst or len(worst) < CONFIRMED:
            worst.setdefault(place, []).append(cell.check)
    return worst


def run_missing(trials, results, jobs):
    """Run the trials that the results file lacks, and add them to it."""
    missing = [trial for trial in trials if trial.key not in results.outcomes]
    # Every row's first cohort comes before any row's second, so a stopped sweep has seen them all.
    missing.sort(key=lambda trial: trial.number)
    total = sum(costs.seconds(trial.row, trial.kind) for trial in missing)
    done = 0.0
    shown = None
    for count, (trial, outcome) in enumerate(zip(missing, _run(missing, jobs), strict=True), 1):
        results.add(outcome)
        if outcome["error"]:
            print(f"Error in {trial.key}, seed {trial.seed}", flush=True)
        done += costs.seconds(trial.row, trial.kind)
        if (percent := round(100 * done / total)) != shown:
            shown = percent
            print(f"{trial.stage}: {percent}%, {count} of {len(missing)} cohorts", flush=True)


def _run(trials, jobs):
    """Yield the trials' outcomes, in order."""
    if jobs == 1:
        yield from map(run_trial, trials)
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as workers:
        yield from workers.map(run_trial, trials)
