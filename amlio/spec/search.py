"""What a sweep searches, and how."""

from typing import Any

from amlio.spec.fields import SCALAR, any_of, choice, integer, items, number, record, records, text
from amlio.spec.records import Field, Record
from amlio.spec.shapes import Shape

MOST_TRIALS = 1000
"""Azure ML's limit, and its default."""
ALGORITHMS = ("random", "grid", "bayesian")
SAMPLED_BY = {"grid": ("choice",), "bayesian": ("choice", "uniform", "quniform")}
"""The distributions that each algorithm can draw from. Random sampling takes them all."""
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

    type = choice("The distribution that the parameter's values are drawn from.", *KEYS_BY_TYPE)
    values = items("The values to choose from.", "[1, 2, 3]", Shape(SCALAR))
    upper = integer(
        "Whole numbers are drawn from 0 up to, but not including, this one.", 1, example="10"
    )
    min_value = number("The lower bound. For the `log` types, give its natural logarithm.")
    max_value = number("The upper bound. For the `log` types, give its natural logarithm.")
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

    type = choice("The sampling algorithm.", *ALGORITHMS)
    seed = integer("The seed, which makes random sampling repeatable.")
    rule = choice("How random sampling spreads its points.", "random", "sobol")
    logbase = any_of(
        ("string", "number"), "The base of the logarithm in the `log` types. The default is e."
    )

    @property
    def algorithm(self) -> str | None:
        """The algorithm's name, whether it is written alone or under `type`."""
        short: Any = self.spot.value
        return short if short in ALGORITHMS else self.type


def sampling_field() -> Field[Sampling]:
    short_form = Shape(("string",), choices=ALGORITHMS)
    return record(Sampling, "How the trials' parameters are chosen.", "random", or_text=short_form)


class Objective(Record):
    REQUIRED = ["goal", "primary_metric"]

    goal = choice(
        "Whether a lower or a higher value of the metric is better.", "minimize", "maximize"
    )
    primary_metric = text("The name under which each trial logs the metric.", "NAME")


class EarlyTermination(Record):
    REQUIRED = ["type"]
    KEYS_BY_TYPE = {
        "bandit": ("slack_factor", "slack_amount"),
        "median_stopping": (),
        "truncation_selection": ("truncation_percentage",),
    }
    REQUIRED_BY_TYPE = {"truncation_selection": ("truncation_percentage",)}

    type = choice("The early termination policy.", *KEYS_BY_TYPE)
    evaluation_interval = integer(
        "The policy is applied once in this many reports of the metric.", 0, or_null=True
    )
    delay_evaluation = integer(
        "The policy is first applied after this many reports.", 0, or_null=True
    )
    slack_factor = number("How far behind the best a trial may be, as a ratio.", or_null=True)
    slack_amount = number("How far behind the best a trial may be, as a difference.", or_null=True)
    truncation_percentage = integer(
        "The percentage of trials to stop each time the policy is applied.", 1, 99, example="20"
    )


class SweepLimits(Record):
    REQUIRED = ["max_total_trials"]
    MISPLACED = {
        "timeout_minutes": "write `timeout`; limits.timeout counts seconds",
        "timeoutInMinutes": "write `timeout`; limits.timeout counts seconds",
    }

    max_total_trials = integer("The largest number of trials to run.", 1, MOST_TRIALS, example="20")
    max_concurrent_trials = integer(
        "The largest number of trials to run at the same time.", 1, MOST_TRIALS
    )
    timeout = integer(
        "How long the whole sweep may run, in seconds.", 1, example="7200 for two hours"
    )
    trial_timeout = integer(
        "How long each trial may run, in seconds.", 1, example="7200 for two hours"
    )


class Search(Record):
    """The keys that a sweep has as a job and as a step."""

    search_space = records(
        Parameter,
        "The parameters to search. Refer to one as `${{search_space.NAME}}`.",
        "{rate: {type: choice, values: [1]}}",
    )
    sampling_algorithm = sampling_field()
    objective = record(
        Objective,
        "The metric by which trials are ranked.",
        "{goal: minimize, primary_metric: loss}",
    )
    early_termination = record(
        EarlyTermination, "The policy that stops poor trials early.", "{type: median_stopping}"
    )
    limits = record(
        SweepLimits, "The limits on the sweep's trials and time.", "{max_total_trials: 20}"
    )
