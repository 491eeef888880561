"""Writes the MLTable for an input that lists `paths`."""

from dataclasses import replace

from amlio.compiler.plan import Change, Draft, Folder
from amlio.spec import Input, Job
from amlio.spec.dump import dump_yaml

FILES_FOLDER = "amlio-files"


def write_mltables(job: Job, draft: Draft) -> Draft:
    changes, generated = [], dict(draft.generated)
    for port in job.data_inputs:
        if port.path_key == "paths":
            generated[port.name] = _table(port)
            source, why = (*port.route, "paths"), "an MLTable written from `paths`"
            wanted = {"type": port.type, "mode": port.mode, "path": f"{FILES_FOLDER}/{port.name}"}
            changes += [
                Change((*port.route, key), value, why, source)
                for key, value in wanted.items()
                if key not in port.fields
            ]
    return replace(draft.changed(changes), generated=generated)


def _table(port: Input) -> Folder:
    entries = [{source.selects or "file": source.text} for source in port.sources]
    return {"MLTable": dump_yaml({"paths": entries})}
