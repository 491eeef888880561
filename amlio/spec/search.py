"""What a sweep searches, and how."""

from typing import Any

from amlio.spec.fields import SCALAR, any_of, choice, integer, items, number, record, records, text
from amlio.spec.records import Field, Record
from amlio.spec.shapes import Shape

MOST_TRIALS = 1000
"""Azure ML's limit, and its default."""
ALGORITHMS = ("random", "grid", "bayesian")
SAMPLED_BY = {"grid": ("choice",), "bayesian": ("choice", "uniform", "quniform")}
"""The distributions that each can draw from. Random sampling takes all."""
_BOUNDS, _BELL = ("min_value", "max_value"), ("mu", "sigma")


class Draw(Record):
    """How the values of one parameter are drawn."""

    REQUIRED = ["type"]
    KEYS_BY_TYPE = {
        "choice": ("values",),
        "randint": ("upper",),
        **dict.fromkeys(("uniform", "loguniform"), _BOUNDS),
        **dict.fromkeys(("quniform", "qloguniform"), (*_BOUNDS, "q")),
        **dict.fromkeys(("normal", "lognormal"), _BELL),
        **dict.fromkeys(("qnormal", "qlognormal"), (*_BELL, "q")),
    }
    REQUIRED_BY_TYPE = KEYS_BY_TYPE

    type = choice("How its values are drawn.", *KEYS_BY_TYPE)
    values = items("The values to choose from.", "[1, 2, 3]", Shape(SCALAR))
    upper = integer("Whole numbers from 0 to just below this one.", 1, example="10")
    min_value = number("The lower bound; for the `log` types, its natural logarithm.")
    max_value = number("The upper bound; for the `log` types, its natural logarithm.")
    mu = number("The mean.")
    sigma = number("The standard deviation.")
    q = number("Values are rounded to a multiple of this.")


# Within a choice, a value may be a set of parameters of its own.
_SET = Shape((*SCALAR, "object"), each=Draw.SHAPE._replace(types=(*SCALAR, "object")))


class Parameter(Draw):
    values = items("The values to choose from.", "[1, 2, 3]", _SET)

    @property
    def name(self) -> str:
        return str(self.spot.route[-1])


class Sampling(Record):
    REQUIRED = ["type"]
    KEYS_BY_TYPE = {"random": ("seed", "rule", "logbase"), "grid": (), "bayesian": ()}

    type = choice("The algorithm.", *ALGORITHMS)
    seed = integer("Makes random sampling repeat.")
    rule = choice("How random sampling spreads its points.", "random", "sobol")
    logbase = any_of(("string", "number"), "The base of the `log` types; e if omitted.")

    @property
    def algorithm(self) -> str | None:
        """From the long form or the short one."""
        short: Any = self.spot.value
        return short if short in ALGORITHMS else self.type


def sampling_field() -> Field[Sampling]:
    short_form = Shape(("string",), choices=ALGORITHMS)
    return record(Sampling, "How the trials' parameters are chosen.", "random", or_text=short_form)


class Objective(Record):
    REQUIRED = ["goal", "primary_metric"]

    goal = choice("Which way is better.", "minimize", "maximize")
    primary_metric = text("The name under which each trial logs it.", "NAME")


class EarlyTermination(Record):
    REQUIRED = ["type"]
    KEYS_BY_TYPE = {
        "bandit": ("slack_factor", "slack_amount"),
        "median_stopping": (),
        "truncation_selection": ("truncation_percentage",),
    }
    REQUIRED_BY_TYPE = {"truncation_selection": ("truncation_percentage",)}

    type = choice("The policy.", *KEYS_BY_TYPE)
    evaluation_interval = integer(
        "How many reports of the metric pass between looks.", 0, or_null=True
    )
    delay_evaluation = integer("How many reports pass before the first look.", 0, or_null=True)
    slack_factor = number("How far behind the best a trial may be, as a ratio.", or_null=True)
    slack_amount = number("How far behind the best a trial may be, as a difference.", or_null=True)
    truncation_percentage = integer(
        "The share of trials to stop at each look.", 1, 99, example="20"
    )


class SweepLimits(Record):
    REQUIRED = ["max_total_trials"]
    MISPLACED = {
        "timeout_minutes": "write `timeout`; limits.timeout counts seconds",
        "timeoutInMinutes": "write `timeout`; limits.timeout counts seconds",
    }

    max_total_trials = integer("Most trials in all.", 1, MOST_TRIALS, example="20")
    max_concurrent_trials = integer("Most trials at once.", 1, MOST_TRIALS)
    timeout = integer("Seconds that the whole sweep may run.", 1, example="7200 for two hours")
    trial_timeout = integer("Seconds that a trial may run.", 1, example="7200 for two hours")


class Search(Record):
    """The keys that a sweep has as a job and as a step."""

    search_space = records(
        Parameter,
        "What `${{search_space.NAME}}` stands for.",
        "{rate: {type: choice, values: [1]}}",
    )
    sampling_algorithm = sampling_field()
    objective = record(
        Objective, "What makes a trial the best.", "{goal: minimize, primary_metric: loss}"
    )
    early_termination = record(
        EarlyTermination, "When a poor trial is stopped.", "{type: median_stopping}"
    )
    limits = record(SweepLimits, "When the sweep ends.", "{max_total_trials: 20}")
