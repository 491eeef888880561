"""Logs in the forms that a job's programs print, and what `amlio diagnose` makes of them."""

from tests.support.cli import amlio, write

CODE = "/mnt/azureml/cr/j/0f3a/exe/wd"
LIBRARIES = "/opt/conda/lib/python3.10/site-packages"


def progress(lines=5, prefix=""):
    return "".join(f"{prefix}epoch 1 step {step} loss 0.{step}\n" for step in range(lines))


def traceback(error, *, script="train.py", top="<module>", library=None, source="main()"):
    """With another `top` than the module, it is one that a function caught and printed."""
    frames = f'  File "{CODE}/{script}", line 12, in {top}\n    {source}\n'
    if library:
        frames += f'  File "{LIBRARIES}/{library}/core.py", line 7, in run\n    work()\n'
    return f"Traceback (most recent call last):\n{frames}{error}\n"


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def build(output, status=1):
    """The log of an image's build, which fails in the step that makes the conda environment."""
    command = "/bin/sh -c conda env create -p /azureml-envs/e -f conda.yml"
    return prefixed(
        "2026-03-01T10:00:00: ",
        f"Step 7/14 : COPY conda.yml conda.yml\nStep 8/14 : RUN {command[11:]}\n{output}\n"
        f"The command '{command}' returned a non-zero code: {status}\n"
        "Building docker image failed with exit code: 1\nLogging out of Docker registry\n"
        + traceback("Exception: Building docker image failed", script="docker_utilities.py"),
    )


def findings(*arguments):
    result = amlio("diagnose", *arguments, "--format", "json")
    assert result.status == 0, result.stderr
    return result.json["findings"]


def findings_in(text, name="pasted.log", *arguments):
    return findings(write(name, text if isinstance(text, bytes) else text.encode()), *arguments)


def only_finding(text, name="pasted.log", *arguments):
    (finding,) = findings_in(text, name, *arguments)
    return finding


def quoted(finding):
    return "\n".join(each["text"] for each in finding["evidence"])
