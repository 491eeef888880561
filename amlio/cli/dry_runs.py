"""What `amlio submit --dry-run` prints."""

from collections import Counter

from amlio.backends import Request
from amlio.backends.uploads import Upload
from amlio.compiler.generated import FILES_FOLDER, ComponentCopy, GeneratedFolder, GeneratedTable
from amlio.diagnostics import count, dotted, printable, redact, redact_data
from amlio.syntax.dump import dump_yaml
from amlio.vocabulary.settings import human_size

_LISTED = 10


def request_json(request: Request) -> dict[str, object]:
    uploads = [
        {
            "key": dotted(route),
            "path": str(snapshot.root),
            "files": [name or snapshot.root.name for name in snapshot.files],
            "bytes": snapshot.size,
            "ignored": [{"name": name, "why": why} for name, why in snapshot.left_out],
        }
        for route, snapshot in request.uploads
    ]
    job = redact_data(request.job)
    return {"name": request.name, "status": "DryRun", "url": None, "job": job, "uploads": uploads}


def request_text(request: Request, summary: list[str]) -> str:
    """The job as YAML, with the summary before it and the uploads after it as comments."""
    lines = [f"Dry run for {request.destination}: nothing is sent or run."]
    lines += _upload_lines(request.uploads)
    for name, folder in request.plan.generated.items():
        lines += _generated_lines(name, folder)
    return _comments(summary) + dump_yaml(redact_data(request.job)) + _comments(lines)


def _upload_lines(uploads: list[Upload]) -> list[str]:
    """The files of each upload. Those that several steps share are listed only for the first."""
    lines = []
    listed: list[Upload] = []
    for upload in uploads:
        key, snapshot = dotted(upload.route), upload.snapshot
        # One folder may give a component other files than an input, so the root does not decide.
        if same := [earlier for earlier in listed if earlier.snapshot == snapshot]:
            lines.append(f"{key}: the same as {dotted(same[0].route)}")
            continue
        listed.append(upload)
        total = f"{count(len(snapshot.files), 'file')}, {human_size(snapshot.size)}"
        lines.append(f"{key}: {total}, from {snapshot.root}")
        largest = Counter(snapshot.files).most_common()
        lines += _first_few([f"{name} ({human_size(size)})" for name, size in largest if name])
        ignored = [f"ignored: {name} ({why})" for name, why in snapshot.left_out]
        lines += _first_few(ignored, rest="more ignored")
    return lines


def _comments(lines: list[str]) -> str:
    return "".join(f"# {printable(line)}\n" for line in lines)


def _generated_lines(name: str, folder: GeneratedFolder) -> list[str]:
    contents = "a component" if isinstance(folder, ComponentCopy) else ", ".join(folder.texts())
    lines = [f"{FILES_FOLDER}/{name}: generated, with {contents}"]
    if isinstance(folder, GeneratedTable):
        lines += _first_few([redact(f"{kind}: {path}") for kind, path in folder.entries])
    return lines


def _first_few(items: list[str], rest: str = "more") -> list[str]:
    """An indented line for each of the first items, and one that counts the rest."""
    lines = [f"  {item}" for item in items[:_LISTED]]
    if len(items) > _LISTED:
        lines.append(f"  and {len(items) - _LISTED:,} {rest}")
    return lines
