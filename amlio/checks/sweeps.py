"""Rules about what a sweep searches, and how."""

import math
from collections.abc import Iterator

from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.diagnostics import one_of, shown
from amlio.spec.search import SAMPLED_BY, EarlyTermination, Parameter, Search
from amlio.syntax.trees import scalars_in

_LARGEST_LIKELY_LOGARITHM = 25  # e to this power is 72 billion.


@rule("sampling-mismatch", ERROR)
def sampling_mismatch(search: Search) -> Iterator[Problem]:
    """A parameter has a distribution that grid or Bayesian sampling does not support."""
    algorithm = search.sampling_algorithm.algorithm
    if algorithm not in SAMPLED_BY:
        return
    kinds = SAMPLED_BY[algorithm]
    for name, parameter in search.search_space.items():
        if parameter.type and parameter.type not in kinds:
            message = f"{algorithm} sampling cannot draw {shown(name)} from {parameter.type}"
            fix = f"use {one_of(kinds)}, or write `sampling_algorithm: random`"
            yield Problem(parameter.at("type"), message, fix)


@rule("empty-search", ERROR)
def empty_search(parameter: Parameter) -> Iterator[Problem]:
    """A sweep has no parameters, a choice has no values, or a range is empty."""
    low, high = parameter.min_value, parameter.max_value
    if parameter.at("values").value == []:
        message = f"{shown(parameter.name)} has no values to choose from"
        yield Problem(parameter.at("values"), message, "list at least one")
    if low is not None and high is not None and low > high:
        message = f"`min_value` of {shown(parameter.name)} is above its `max_value`"
        yield Problem(parameter.at("min_value"), message, "swap the two")
    for key, value in ("q", parameter.q), ("sigma", parameter.sigma):
        if value is not None and value <= 0:
            message = f"`{key}` of {shown(parameter.name)} cannot be {value:g}"
            yield Problem(
                parameter.at(key), message, "use a number above 0", is_doubtful=value == 0
            )


@also("empty-search")
def no_parameters(search: Search) -> Iterator[Problem]:
    if search.at("search_space").value == {}:
        fix = "add one, such as `rate: {type: choice, values: [0.1, 0.01]}`"
        yield Problem(search.at("search_space"), "the sweep has no parameters", fix)


@rule("boolean-choice", ERROR, only_on_azure=True)
def boolean_choice(parameter: Parameter) -> Iterator[Problem]:
    """A choice has `true` or `false` among its values, which the SDK refuses."""
    for route, value in scalars_in(parameter.values):
        if isinstance(value, bool):
            spot, quoted = parameter.at("values", *route), f'"{value}"'
            yield Problem(spot, f"a choice cannot be {str(value).lower()}", f"write {quoted}")


@rule("log-bounds", WARNING)
def log_bounds(parameter: Parameter) -> Iterator[Problem]:
    """The bounds of a `loguniform` look like plain values, but Azure ML reads logarithms."""
    low, high = parameter.min_value, parameter.max_value
    if parameter.type not in ("loguniform", "qloguniform") or low is None or high is None:
        return
    if not 0 < low < high < math.inf:
        return
    # Nobody means a range from e^0.0001, or up to e^512.
    if low <= 0.1 or high > _LARGEST_LIKELY_LOGARITHM:
        drawn = f"from {_exp(low)} to {_exp(high)}"
        message = f"{shown(parameter.name)} is drawn {drawn}, since its bounds are logarithms"
        logarithms = f"`min_value: {math.log(low):.4g}` and `max_value: {math.log(high):.4g}`"
        yield Problem(
            parameter.at("min_value"), message, f"for {low:g} to {high:g}, write {logarithms}"
        )


def _exp(power: float) -> str:
    return f"{math.exp(power):.5g}" if power < _LARGEST_LIKELY_LOGARITHM else f"e^{power:g}"


@rule("bandit-slack", WARNING)
def bandit_slack(policy: EarlyTermination) -> Iterator[Problem]:
    """A bandit policy needs one of `slack_factor` and `slack_amount`, and has both or neither."""
    if policy.type != "bandit" or policy.spot.file.has_fault_within(policy.spot.route):
        return
    if policy.slack_factor and policy.slack_amount:
        message = "the policy has both `slack_factor` and `slack_amount`"
        yield Problem(policy.at("slack_amount"), message, "keep one", key=True)
    elif all(policy.at(key).value is None for key in ("slack_factor", "slack_amount")):
        yield Problem(policy.spot, "the policy has no slack", "add `slack_factor: 0.1`", key=True)
