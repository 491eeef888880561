"""The rule about a script that signs in as the user who submitted it."""

import ast
import re
from collections.abc import Iterator

from amlio.checks.registry import WARNING, Problem, rule
from amlio.scripts.outline import Reach, dotted_name, expressions_in
from amlio.scripts.programs import programs_of
from amlio.spec import CommandJob

_CREDENTIAL = "AzureMLOnBehalfOfCredential"
_USES_IT = re.compile(_CREDENTIAL)
_HAS_ANOTHER = re.compile(r"(Chained|Default|Managed|Cli|Client)\w*Credential\(")


@rule("needs-user-identity", WARNING)
def needs_user_identity(job: CommandJob) -> Iterator[Problem]:
    """A script uses the on-behalf-of credential, but the job does not run as the user."""
    for program in programs_of(job):
        if not program.mentions(_USES_IT) or _may_run_as_the_user(job):
            continue
        for module, statement, reach in program.statements(_USES_IT, Reach.POSSIBLE):
            # A script with another credential, or an imported module, may never use this one.
            may_be_unused = module.mentions(_HAS_ANOTHER) or module is not program.entry
            least = Reach.LIKELY if may_be_unused else Reach.POSSIBLE
            if reach < least or "ChainedTokenCredential" in module.source.content:
                continue
            for node in expressions_in(statement):
                if isinstance(node, ast.Call) and dotted_name(node).endswith(_CREDENTIAL):
                    message = "this credential gets a token only in a job that runs as the user"
                    holder = "step" if job.step and job.step.parent else "job"
                    fix = f"give the {holder} `identity: {{type: user_identity}}`"
                    yield Problem(module.mark(node), message, fix)


def _may_run_as_the_user(job: CommandJob) -> bool:
    if job.is_uncertain("identity") or job.is_decided_later("identity"):
        return True
    # A step without an identity of its own has its pipeline's.
    holders = [job, *(step.node for step in job.step.lineage())] if job.step else [job]
    stated = next((each for each in holders if "identity" in each), None)
    return stated is not None and stated.at("identity", "type").value == "user_identity"
