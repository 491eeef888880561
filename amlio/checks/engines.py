"""Rules about Spark and parallel work."""

import os
from collections.abc import Iterator
from typing import Any

from amlio.checks.registry import ERROR, Problem, also, rule
from amlio.diagnostics import did_you_mean, shown
from amlio.spec import Target
from amlio.spec.bindings import bound_to
from amlio.spec.engines import SparkWork
from amlio.spec.graph import Step
from amlio.spec.job import SparkJob
from amlio.spec.local_paths import definition_path
from amlio.spec.shapes import INVALID
from amlio.spec.steps import ParallelStep, SparkStep
from amlio.syntax.text import nearby_name
from amlio.vocabulary import expressions

_SIZES = (
    "spark.driver.cores",
    "spark.driver.memory",
    "spark.executor.cores",
    "spark.executor.memory",
)
_INSTANCES, _IS_DYNAMIC = "spark.executor.instances", "spark.dynamicAllocation.enabled"
_LEAST, _MOST = "spark.dynamicAllocation.minExecutors", "spark.dynamicAllocation.maxExecutors"


@rule("spark-settings", ERROR)
def spark_settings(step: Step) -> Iterator[Problem]:
    """Spark work lacks a size in `conf`, has `compute` and `resources`, or mounts its data."""
    node, work = step.node, step.definition
    if not isinstance(node, SparkStep | SparkJob) or node.target is Target.LOCAL:
        return  # A local run refuses Spark anyway, and says so.
    if "compute" in node and "resources" in node:
        message = "Spark takes `compute` or `resources`, not both"
        yield Problem(node.at("resources"), message, "remove one of them", key=True)
    if isinstance(work, SparkWork):
        yield from _in_conf(node, work)
        yield from _modes(step)


@also("spark-settings")
def settings_of_a_spark_job(job: SparkJob) -> Iterator[Problem]:
    yield from spark_settings(Step("", job, definition=job))
    if "compute" not in job and "resources" not in job and job.target is Target.AZURE:
        fix = 'add `resources: {instance_type: standard_e4s_v3, runtime_version: "3.4"}`'
        yield Problem(job.spot, "the job has neither `compute` nor `resources`", fix)


def _in_conf(node: SparkWork, work: SparkWork) -> Iterator[Problem]:
    if any("conf" in each and not isinstance(each.fields["conf"], dict) for each in (node, work)):
        return
    conf: dict[str, Any] = work.conf | node.conf
    where = node.at("conf") if "conf" in node or "conf" not in work else work.at("conf")
    if conf.get(_IS_DYNAMIC) is INVALID or bound_to(conf.get(_IS_DYNAMIC)):
        return
    is_dynamic = str(conf.get(_IS_DYNAMIC)).lower() == "true"
    needed = (*_SIZES, _LEAST, _MOST) if is_dynamic else (*_SIZES, _INSTANCES)
    if absent := [key for key in needed if key not in conf]:
        yield Problem(where, f"`conf` has no {', '.join(absent)}", "add them", key=True)
    elif not is_dynamic and (_LEAST in conf or _MOST in conf):
        message = "bounds on the executors need dynamic allocation"
        yield Problem(where, message, f"add `{_IS_DYNAMIC}: true`", key=True)
    elif is_dynamic:
        counts = [1, conf[_LEAST], conf.get(_INSTANCES, conf[_LEAST]), conf[_MOST]]
        if all(isinstance(each, int) for each in counts) and counts != sorted(counts):
            fix = "keep 1 <= minExecutors <= instances <= maxExecutors"
            yield Problem(where, "the numbers of executors contradict each other", fix, key=True)


def _modes(step: Step) -> Iterator[Problem]:
    for side, declared in ("inputs", step.declared_inputs), ("outputs", step.declared_outputs):
        for name, value in step.given(side).items():
            if not isinstance(value, dict) or "value" in value or bound_to(value):
                continue
            port = declared.get(name)
            mode = value.get("mode", port and port.mode)
            if mode not in ("direct", INVALID):
                message = (
                    f"Spark takes data only in direct mode, and {shown(name)} has another mode"
                )
                where = step.node.at(side, name, "mode")
                yield Problem(where, message, "write `mode: direct`")


@also("missing-key")
def missing_work(node: SparkStep | ParallelStep) -> Iterator[Problem]:
    own = "entry" if isinstance(node, SparkStep) else "task"
    if "component" not in node and own not in node and node.target is not Target.LOCAL:
        message = f"the step has neither `component` nor `{own}`"
        yield Problem(node.spot, message, "add one of them", key=True)


@also("missing-file")
def missing_entry(work: SparkWork) -> Iterator[Problem]:
    if "component" in work:  # The code is then the component's.
        return
    code = definition_path((), work.code or ".")
    entry = work.entry.file
    if code is None or entry is None or "${{" in entry or work.at("code").value is INVALID:
        return
    folder = code.resolve(work.spot.file.document.base)
    if os.path.isdir(folder) and not os.path.exists(folder / entry):
        fix = nearby_name(folder / entry) or "add it, or point `code` at its folder"
        message = f"the code folder has no {shown(entry)}"
        yield Problem(work.entry.at("file"), message, fix, is_doubtful=work.code is None)


@also("undefined-input")
def undefined_in_arguments(step: Step) -> Iterator[Problem]:
    work = step.definition
    if not isinstance(work, SparkWork):
        return
    for found in expressions.references(work.args or ""):
        names = step.port_names(found.scope) if found.scope in ("inputs", "outputs") else None
        if names is not None and found.name not in names:
            fix = did_you_mean(found.name, names) or f"declare it under `{found.scope}`"
            message = f"no {found.scope[:-1]} named {shown(found.name)}"
            yield Problem(work.at("args"), message, fix, within=found.name_span)
