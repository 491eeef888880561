"""The rule about a sweep whose trials never log the metric that it ranks them by."""

import ast
import re
from collections.abc import Iterator

from amlio.checks.registry import WARNING, Problem, rule
from amlio.diagnostics import did_you_mean, one_of, shown
from amlio.scripts.outline import dotted_name, text_of
from amlio.scripts.programs import Program, programs_of
from amlio.scripts.reading import reading_of
from amlio.scripts.standard_library import is_standard
from amlio.spec import CommandJob
from amlio.spec.search import Search

# They log nothing unless the script asks for it, in one of the ways that are seen here.
_SILENT_PACKAGES = {
    *("mlflow", "azure", "azureml", "mltable", "amlio_runtime", "click", "typer", "hydra"),
    *("omegaconf", "yaml", "dotenv", "tqdm", "rich", "requests", "joblib", "numpy", "pandas"),
    *("polars", "pyarrow", "scipy", "sklearn", "imblearn", "statsmodels", "matplotlib", "seaborn"),
    *("plotly", "PIL", "cv2", "lightgbm", "xgboost", "catboost", "torch", "torchvision"),
    *("torchaudio", "torchmetrics", "timm", "tensorflow", "keras", "jax", "flax", "optax", "nltk"),
}
_LOGS_BY_OTHER_MEANS = re.compile(
    r"autolog|mlflow\.(models\.)?evaluate|log_batch|(?i:mlflow\w*(callback|logger))"
    r"|subprocess|os\.system|import_module|runpy|getattr\(mlflow"
)
_PLAIN_CALLS = ("log_metric", "mlflow.log_metric")
_MOST_LISTED = 5


class _UnknownName(Exception):
    """The script may log a metric whose name cannot be read."""


@rule("metric-never-logged", WARNING)
def metric_never_logged(job: CommandJob) -> Iterator[Problem]:
    """A sweep's script does not log a metric under the name of its `primary_metric`."""
    search = job.step.node if job.step else None
    if not isinstance(search, Search) or not (wanted := search.objective.primary_metric):
        return
    programs = programs_of(job)
    if not programs or reading_of(job).runs_unknown_programs or "${{" in wanted:
        return
    try:
        logged = [name for program in programs for name in _logged_by(program)]
    except _UnknownName:
        return
    if any(re.fullmatch(".*".join(map(re.escape, parts)), wanted) for parts in logged):
        return
    names = list(dict.fromkeys(parts[0] for parts in logged if len(parts) == 1))
    fix = f"call mlflow.log_metric({shown(wanted)}, VALUE) in the script"
    if names:
        listed = one_of(map(shown, names[:_MOST_LISTED]))
        fix = did_you_mean(wanted, names) or f"name one that it logs, such as {listed}"
    message = f"the script never logs {shown(wanted)}, so the trials cannot be ranked"
    yield Problem(search.objective.at("primary_metric"), message, fix)


def _logged_by(program: Program) -> Iterator[list[str]]:
    """The name of each metric that the program logs, in the form that `_parts` gives."""
    others = {name for name in program.packages if not is_standard(name)} - _SILENT_PACKAGES
    if others or not program.is_whole or program.mentions(_LOGS_BY_OTHER_MEANS):
        raise _UnknownName
    for module in program.modules:
        if module.tree is None or "log" not in module.source.content:
            continue
        nodes = list(ast.walk(module.tree))
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        called = {call.func for call in calls}
        for node in nodes:
            name = getattr(node, "attr", None) or getattr(node, "id", "")
            is_renamed = isinstance(node, ast.alias) and node.asname and "log_m" in node.name
            if is_renamed or (name.startswith("log_metric") and node not in called):
                raise _UnknownName  # It is called under another name.
        for call in calls:
            yield from map(_parts, _name_arguments(call, "azureml" in program.packages))


def _name_arguments(call: ast.Call, uses_sdk_v1: bool) -> list[ast.expr | None]:
    """The expressions that name the metrics which a call logs. None stands for unknown names."""
    holder, _, function = dotted_name(call).rpartition(".")
    keywords = {each.arg: each.value for each in call.keywords}
    if function == "log_metrics":
        metrics = call.args[0] if call.args else keywords.get("metrics")
        return list(metrics.keys) if isinstance(metrics, ast.Dict) else [None]
    is_maths = holder.partition(".")[0] in ("np", "numpy", "math", "torch", "tf")
    is_run_log = uses_sdk_v1 and function in ("log", "log_list", "log_row") and not is_maths
    if function != "log_metric" and not is_run_log:
        return []
    if named := keywords.get("key") or keywords.get("name"):
        return [named]
    # A client's method takes the run first.
    has_run_first = dotted_name(call) not in _PLAIN_CALLS and not is_run_log and len(call.args) > 2
    if has_run_first:
        return [call.args[1]]
    return [call.args[0] if call.args else None]


def _parts(name: ast.expr | None) -> list[str]:
    """The literal parts of a name, between which anything may stand.

    `"loss"` gives `["loss"]`, and `f"{split}_loss"` gives `["", "_loss"]`.
    """
    if (text := text_of(name)) is not None:
        return [text]
    if not isinstance(name, ast.JoinedStr):
        raise _UnknownName
    parts = [""]
    for piece in name.values:
        if (text := text_of(piece)) is None:
            parts.append("")
        else:
            parts[-1] += text
    return parts
