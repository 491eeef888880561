"""A runner for `tune` on which runs take the times that a test gives."""

from pathlib import Path
from typing import NamedTuple

from amlio.advise.tune.readings import Pattern, TracedReading
from amlio.advise.tune.results import results_json
from amlio.advise.tune.saving import write_winner
from amlio.advise.tune.search import Tuned, Tuner
from amlio.advise.tune.trials import Traced, TrialCut, TrialFailed
from amlio.advise.tune.variants import Variants
from amlio.advise.tune.verdict import about_the_best, about_the_inputs
from amlio.backends.local.run import Cost
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare_file
from amlio.spec import Overrides, Target
from amlio.vocabulary.settings import PROFILES
from tests.support.cli import job_file, write

KB, MB = 2**10, 2**20
LISTED = TracedReading(
    files=1000,
    bytes=16 * MB,
    files_read=1000,
    bytes_read=16 * MB,
    pattern=Pattern.SEQUENTIAL,
    readers=1,
    passes=1,
    waiting=0.9,
    by_name=False,
    shares_files=False,
    opened_bytes=16 * MB,
)
BY_NAME = LISTED._replace(by_name=True)
LARGE = LISTED._replace(
    files=1, files_read=1, bytes=200 * MB, bytes_read=200 * MB, opened_bytes=200 * MB
)
SUBSET = BY_NAME._replace(files_read=100, bytes_read=MB, opened_bytes=MB)
SPARSE = LARGE._replace(
    bytes=2000 * MB, opened_bytes=2000 * MB, bytes_read=200 * KB, pattern=Pattern.SEEKING
)


class Run:
    """What a compiled job was run with."""

    def __init__(self, plan):
        self.variables = dict(plan.job.variables)
        self.modes = {port.name: port.mode for port in plan.source.data_inputs}
        self.prefetches = {port.name: port.prefetch for port in plan.source.data_inputs}
        self.mode, self.prefetch = self.modes.get("d"), self.prefetches.get("d")

    def has(self, profile):
        return PROFILES[profile].variables.items() <= self.variables.items()


class GivenTimes:
    shaping = Shaping(0.02, 100 * MB)
    fetched = 2000 * MB

    def __init__(self, seconds_of, readings, is_comparable=True):
        self._seconds_of, self._readings, self._is_comparable = seconds_of, readings, is_comparable
        self.runs, self.seconds = [], 0

    def measure(self, plan, timeout, cut_after):
        self.runs.append(Run(plan))
        seconds = self._seconds_of(self.runs[-1])
        self.seconds += min(seconds, cut_after or seconds)
        if cut_after and seconds > cut_after:
            raise TrialCut(Cost(cut_after, 1, 1))
        return Cost(seconds, 1, self.fetched)

    def trace(self, plan):
        try:
            readings = self._readings(Run(plan)) if callable(self._readings) else self._readings
            cost = self.measure(plan, None, None)
        except TrialFailed:
            return None
        return Traced(cost if self._is_comparable else Cost(999), readings, self._is_comparable)


class Judged(NamedTuple):
    tuned: Tuned
    variants: Variants
    runner: GivenTimes

    @property
    def json(self):
        return results_json(self.tuned, self.variants.present)

    @property
    def best(self):
        return self.json["best"]

    @property
    def trials(self):
        return {each["name"]: each for each in self.json["trials"]}

    @property
    def tried(self):
        """Those that took a run, in order."""
        return [each.name for each in self.tuned.trials if not each.same_as]

    @property
    def said(self):
        return " ".join([*about_the_inputs(self.tuned), *about_the_best(self.tuned)])

    def write(self):
        return write_winner(Path("job.yml"), self.variants.job, self.tuned.best.candidate)


def judged(seconds_of, readings=None, *, budget=600, sets=(), profile=None, runner=None, **options):
    """The search of job.yml. A single reading is that of the input `d`."""
    readings = {"d": readings} if isinstance(readings, TracedReading) else readings or {}
    runner = runner or GivenTimes(seconds_of, readings)
    variants = Variants(*prepare_file(Path("job.yml"), Target.LOCAL, Overrides(sets, profile)))
    return Judged(Tuner(variants, runner, budget, print, **options).tune(), variants, runner)


def plain_job(job=None, **fields):
    write("data/a", "1")
    job_file("ls ${{inputs.d}}", inputs={"d": {"path": "data", **fields}}, **job or {})


def downloads_win(run):
    return 3 if "download" in run.mode and run.has("download-many") else 30


def prefetching_wins(run):
    return 3 if run.prefetch == "data" and run.has("multi-epoch") else 30
