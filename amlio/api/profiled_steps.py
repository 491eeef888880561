"""Applies the profiles of a command component's inputs, as variables of its step."""

import copy
from collections.abc import Mapping
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml.entities import Command, Sweep

from amlio.api import documents
from amlio.api.findings import refusal, warn
from amlio.api.guards import check_sweep, refuse_new_keys
from amlio.api.internals import bound_values, rebind
from amlio.api.keys import keys_to_compile
from amlio.api.values import without_none
from amlio.prepare import prepare
from amlio.spec import Target
from amlio.vocabulary.settings import BY_VARIABLE

CALL_AGAIN = "call the component again, and give it all its inputs in that one call"


class ProfiledStep(Command):
    """A step whose `environment_variables` keep those of its inputs' profiles, under the user's.

    A step becomes one while the SDK's constructor binds its inputs. The constructor assigns the
    variables afterwards, and that is when the profiles are applied.
    """

    _profile_variables: dict[str, str] | None = None

    @property
    def has_applied_profiles(self) -> bool:
        return self._profile_variables is not None

    def __setattr__(self, name: Any, value: Any) -> None:
        if name == "environment_variables":
            value = self._with_profiles(value or {})
        super().__setattr__(name, value)

    def _with_profiles(self, variables: Any) -> Any:
        if self._profile_variables is None:
            self._profile_variables = _take_profiles(self)
        if not self._profile_variables:
            return variables
        if not isinstance(variables, Mapping):
            message = "variables that are bound as a whole would replace those of the profile"
            raise refusal("lost-key", message, "assign a dict, and bind its values one by one")
        return self._profile_variables | dict(variables)

    def __call__(self, *args: Any, **kwargs: Any) -> Command:
        refuse_new_keys(kwargs, CALL_AGAIN)
        step = super().__call__(*args, **kwargs)
        step.__class__ = ProfiledStep
        step._profile_variables = self._profile_variables
        return step

    def sweep(self, **kwargs: Any) -> Sweep:
        check_sweep(self)
        sweep = super().sweep(**kwargs)
        # The trial is a copy of the component, which has none of the step's variables.
        trial: Any = sweep.trial
        trial.environment_variables = (
            trial.environment_variables or {}
        ) | self.environment_variables
        return sweep


def _take_profiles(step: Command) -> dict[str, str] | None:
    """Takes the profiles off the step's inputs, and returns their variables.

    None if an input has other keys too. Those need `submit`, which then compiles all together.
    """
    keyed = {
        name: each for name, each in bound_values(step.inputs).items() if keys_to_compile(each)
    }
    if any(keys_to_compile(each) != ["profile"] for each in keyed.values()):
        return None
    variables = _variables(keyed, step.component)
    for name, value in keyed.items():
        without_profile = copy.copy(value)  # The user may give the same input to other steps.
        without_profile.profile = None
        rebind(step, name, without_profile)
    return variables


def _variables(profiled: dict[str, Any], component: Any) -> dict[str, str]:
    """Checks and compiles a job of these inputs alone. The component may be only a name."""
    declared = getattr(component, "inputs", {})
    inputs = {}
    for name, value in profiled.items():
        fields = without_none(type=value.type, mode=value.mode, profile=value.profile)
        inputs[name] = documents.with_declared_mode(fields, declared.get(name, SdkInput()))
    own = getattr(component, "environment_variables", None) or {}
    data = {
        "command": ":",
        "inputs": inputs,
        "environment_variables": {name: own[name] for name in own if name in BY_VARIABLE},
        "amlio": {"ignore": ["unused-input"]},
    }
    plan, findings = prepare(documents.document(data), Target.TEMPLATE)
    warn(findings)
    return dict(plan.data["environment_variables"])
