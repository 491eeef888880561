"""Writes a Plan to disk, and adjusts its paths to the folder that it is written to."""

import os
from pathlib import Path
from typing import Any

from amlio.backends import out_folder
from amlio.backends.generated import (
    file_contents,
    generated_paths,
    linked_folders,
    own_paths,
    write_files,
    write_generated,
)
from amlio.compiler.generated import FILES_FOLDER
from amlio.compiler.paths import seen_from
from amlio.compiler.plan import Plan
from amlio.diagnostics.reporter import Reporter
from amlio.syntax.dump import dump_yaml
from amlio.syntax.trees import updated
from amlio.system.home import amlio_home


def with_cached_files(plan: Plan) -> dict[Any, Any]:
    """Writes the generated files under $AMLIO_HOME, and returns the job that points to them."""
    if not plan.generated:
        return plan.data
    from hashlib import sha256

    root = amlio_home() / "generated" / sha256(repr(plan.generated).encode()).hexdigest()[:16]
    write_generated(plan, root)
    data: dict[Any, Any] = updated(plan.data, generated_paths(plan, root))
    return data


def export(plan: Plan, folder: Path, reporter: Reporter) -> Path:
    """Writes FOLDER/job.yml and its generated files. Code and data stay where they are."""
    target = folder / "job.yml"
    real_folder = Path(os.path.realpath(folder))
    changes = {
        local.route: local.prefix + seen_from(real_folder, local, plan.base)
        for local in own_paths(plan)
        if not os.path.isabs(local.path)
    }
    content = dump_yaml(updated(plan.data, changes)).encode()
    files = file_contents(plan, real_folder / FILES_FOLDER) | {real_folder / target.name: content}
    links = linked_folders(plan, real_folder / FILES_FOLDER)
    out_folder.refuse_a_users_job(plan, target)
    out_folder.make_way(real_folder, files, links, reporter)
    write_files(files, links)
    out_folder.remember(files)
    return target
