"""What the real mltable package makes of MLTables. It runs in a process of its own."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

from tests.support.components import require

_SCRIPT = """
import json, os, sys
os.environ["AZUREML_DPREP_TRACING_APPINSIGHTS_KEY"] = ""
from azureml.dataprep import rslex
from azureml.dataprep.api import _rslex_executor
rslex.init_environment(".", "", "INFO", False, None, None, None)
_rslex_executor._set_rslex_environment(True)
import mltable
from mltable.mltable import _load

def files(folder):
    return [row["Path"].resource_id for row in _load(folder)._get_pyrecords("test")]

ACTIONS = {"load": lambda folder: bool(mltable.load(folder)), "list": files}
answers = []
for action, folder in json.load(sys.stdin):
    try:
        answers.append(ACTIONS[action](folder))
    except BaseException:  # A panic in the runtime is no Exception.
        answers.append(None)
print(json.dumps(answers))
"""


def ask_mltable(questions, **variables):
    """For each action and folder, the answer, or None where the package refuses."""
    require(find_spec("mltable"), "the data runtime (the extra `mount`)")
    offline = {"AZUREML_OBO_ENABLED": "True", "OBO_ENDPOINT": "http://127.0.0.1:9"}
    done = subprocess.run(
        [sys.executable, "-c", _SCRIPT],
        input=json.dumps([[action, str(folder)] for action, folder in questions]),
        env=os.environ | offline | {"RUST_BACKTRACE": "0"} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
