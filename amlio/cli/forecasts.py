"""What `amlio plan` prints."""

from typing import Any

from amlio.advise.plan.accounts import Account
from amlio.advise.plan.estimates import Estimate
from amlio.advise.plan.gains import Advice, duration_text
from amlio.advise.plan.planning import Forecast, PipelineForecast
from amlio.cli.render import columns, styled, wrapped
from amlio.diagnostics import count, printable
from amlio.spec import Input
from amlio.vocabulary import modes
from amlio.vocabulary.settings import human_size
from amlio.vocabulary.vms import Vm

_ASSUMING = "These are best-case estimates. They assume:"
_NO_ADVICE = "No advice: plan knows no change that would speed up the reading by much."


def forecast_json(
    found: Forecast | PipelineForecast, account: Account, shared: list[str]
) -> dict[str, Any]:
    common = {
        "estimate": True,
        "region": account.region,
        "egress_gbps": account.egress_gbps,
        "requests_per_second": account.requests_per_second,
    }
    if isinstance(found, Forecast):
        job = _job_json(found)
        return common | job | {"assumptions": job["assumptions"] + shared}
    steps = {label: _job_json(step) for label, step in found.steps.items()}
    missing, warnings, advice = [], [], []
    for label, step in steps.items():
        missing += [f"step {label}: {each}" for each in step["missing"]]
        warnings += [{"step": label} | each for each in step["warnings"]]
        advice += [{"step": label} | each for each in step["advice"]]
    return common | {
        "steps": steps,
        "not_planned": found.not_planned,
        "assumptions": shared,
        "missing": missing,
        "warnings": warnings,
        "advice": advice,
    }


def _job_json(found: Forecast) -> dict[str, Any]:
    workload, vm = found.workload, found.workload.conditions.vm
    return {
        "vm": _vm_json(vm) if vm else None,
        "nodes": workload.conditions.nodes,
        "concurrent_trials": workload.trials if found.is_sweep else None,
        "nodes_per_account": found.nodes_per_account,
        "inputs": {name: each._asdict() for name, each in workload.estimates.items()},
        "assumptions": found.assumptions + found.obstacles,
        "missing": found.missing,
        "warnings": [each._asdict() for each in found.warnings],
        "advice": [_advice_json(each) for each in found.advice],
    }


def _vm_json(vm: Vm) -> dict[str, Any]:
    return {
        "name": vm.name,
        "cores": vm.cores,
        "disk_gib": vm.disk_gib or None,
        "gbps": vm.gbps or None,
        "gpus": vm.gpus,
        "retired": vm.is_retired,
    }


def _advice_json(advice: Advice) -> dict[str, Any]:
    return {
        "input": advice.input,
        "message": advice.message,
        "paste": advice.paste.text,
        "seconds_before": advice.seconds_before,
        "seconds_after": advice.seconds_after,
        "file": advice.paste.file,
        "line": advice.paste.line,
        "also_changes": advice.paste.also_changes,
    }


def forecast_text(found: Forecast | PipelineForecast, shared: list[str]) -> str:
    if isinstance(found, Forecast):
        blocks = _job_blocks(found, _ASSUMING, shared)
        forecasts = [found]
    else:
        blocks = _pipeline_blocks(found, shared)
        forecasts = list(found.steps.values())
    remarks = (each.advice or each.missing or each.obstacles or each.warnings for each in forecasts)
    if forecasts and not any(remarks):
        blocks.append(_NO_ADVICE)
    return "\n\n".join(filter(None, blocks))


def _pipeline_blocks(found: PipelineForecast, shared: list[str]) -> list[str]:
    blocks = []
    for label, step in found.steps.items():
        blocks.append(styled(f"== step {printable(label)} =="))
        blocks += _job_blocks(step, "This step assumes:", [])
    if found.steps:
        blocks += [styled("== all steps =="), _listed(_ASSUMING, shared)]
    reasons = [f"{label}: {reason}" for label, reason in found.not_planned.items()]
    return [*blocks, _listed("Not planned:", reasons)]


def _job_blocks(found: Forecast, heading: str, shared: list[str]) -> list[str]:
    ports, estimates = found.workload.job.inputs, found.workload.estimates
    return [
        *(_input_text(ports[name], each) for name, each in estimates.items()),
        _listed(heading, found.assumptions + shared),
        _listed("Change this before you submit:", found.obstacles),
        _listed("Missing:", found.missing),
        *(wrapped(f"Warning for {each.input}: {each.message}") for each in found.warnings),
        *map(_advice_text, found.advice),
    ]


def _input_text(port: Input, found: Estimate) -> str:
    is_downloaded = port.mode in modes.DOWNLOAD_MODES
    rows = {
        "size": _size_text(found),
        "one pass": None if found.seconds is None else f"about {duration_text(found.seconds)}",
        "limited by": found.bottleneck,
        "requests": _requests_text(found),
        "prefetch": _prefetch_text(found),
    }
    if is_downloaded and found.fits_disk is not None:
        rows["fits the disk"] = "yes" if found.fits_disk else "no"
    cells = [(label, str(value)) for label, value in rows.items() if value]
    lines = [f"{styled(port.name)} ({port.mode or 'mode not known'})", columns(cells, "  ")]
    if found.assumptions:
        lines.append("  assuming that")
        lines += [wrapped(f"    - {text}", hanging=6) for text in found.assumptions]
    return "\n".join(lines)


def _size_text(found: Estimate) -> str:
    if found.bytes is None:
        return "not known"
    size = human_size(found.bytes)
    return size if found.files is None else f"{size} in {count(found.files, 'file')}"


def _requests_text(found: Estimate) -> str | None:
    if not found.read_requests:
        return None
    return (
        f"{found.read_requests:,} to read, {found.list_requests:,} to list, "
        f"{found.lookup_requests:,} to look up"
    )


def _prefetch_text(found: Estimate) -> str | None:
    if found.prefetch is None or found.bytes is None:
        return found.prefetch
    what = f"{human_size(found.prefetch_bytes)} on a node" if found.prefetch_bytes else "names"
    if found.prefetch_seconds is None:
        return what
    return f"{what}, in about {duration_text(found.prefetch_seconds)}"


def _listed(heading: str, lines: list[str]) -> str:
    if not lines:
        return ""
    return "\n".join([heading, *(wrapped(f"  - {line}", hanging=4) for line in lines)])


def _advice_text(advice: Advice) -> str:
    paste, lines = advice.paste, advice.paste.text.splitlines()
    if paste.also_changes:
        lines.insert(0, f"# It also changes what these steps read: {', '.join(paste.also_changes)}")
    if paste.file:
        lines.insert(0, f"# {paste.file}:{paste.line}" if paste.line else f"# {paste.file}")
    indented = ["    " + printable(line) for line in lines]
    return "\n".join([wrapped(f"Advice for {advice.input}: {advice.message}"), *indented])
