"""What a line says of the program that printed it: that it failed, goes on, or is shutting down."""

import re
from enum import Enum, auto
from functools import lru_cache


class Kind(Enum):
    CHATTER = auto()
    """Printed by healthy and dying programs alike."""
    WARNING = auto()
    DETAIL = auto()
    """Part of a longer message: indented, or a field of one of Azure's errors."""
    PLAIN = auto()
    LOGGED = auto()
    """By a logger, at the level of INFO or below."""
    BAR = auto()
    PROGRESS = auto()
    SAVING = auto()
    """Something is saved or uploaded, which exit handlers do too."""
    RECOVERY = auto()
    """It says that an error has been dealt with."""
    SUCCESS = auto()


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_LAST_WORDS = _words(r"\b(exiting|aborting|terminating|giving up)\b")
_CHATTER = _words(
    r"^\W*$|^\[\d+\]:$|^wandb|^(Failures|Root Cause)\b|^\S+ FAILED$|^frame #\d|^At line:|^\+ ",
    r"clean(ing|ed|s)? ?up|shut(ting)? ?down|tear(ing)? ?down",
    _LAST_WORDS.pattern,
    r"\bView (run|experiment)\b|resource_tracker|destroy_process_group|Retrying \(Retry\(",
    r"NCCL INFO|closing signal|Killing subprocess|system metrics|\[notice\]|^(note|hint):",
    r"^Exception raised from|^(Execution Summary|RunId:|Web View:|Streaming \S+$)",
    r"dependency resolver does not currently|but you have \S+ \S+ which is incompatible",
    r"Unable to register cu\w+ factory|failed call to cuInit|Logging out of|Removing login",
)
_NOISE = re.compile(r"[\ufffd\x00-\x08\x0e-\x1a].{0,20}[\ufffd\x00-\x08\x0e-\x1a]")
_DETAIL = _words(
    r"\s|[}\])]|=> |Info: \{",
    r"(\w+ )?(code|message|target|information|type|reason|details?|requestid|content): ?\D",
    r"native error: |\w+ error code: ",
)
_WARNING = re.compile(r"\bWARN(?:ING)?\b|Warning\b|^\W{0,3}warn(?:ing)?\b|^\[?W\d{0,4} |^W:")
_LOGGED = re.compile(r".{0,80}?\b(?:INFO|DEBUG)\b|\[?I\d{0,4} ")
_RECOVERY = _words(
    r"\b(retrying|will retry|trying again|skipping|skipped|ignoring|continuing|resuming)\b",
    r"\b(f[ae]ll(ing|s)? ?back|recovered|non-?fatal|(reducing|halving|lowering) (the )?batch)\b",
    r"\b(from scratch|using (the )?defaults?|using .{1,40} instead|not available, using)\b",
)
_SUCCESS = _words(
    r"(?<![\w-])(done|finished|completed?|succeeded|successful(ly)?)\W{0,3}($|in \d|after |at |:)",
    r"(^|\W )(done|finished|completed|successfully)\b|\b(training|job) (is )?(complete|finished)",
    r"\bexit(ed)? (with )?(code|status):? 0\b",
)
_TRAINING = _words(
    r"(?<![a-z])(epoch|step|iter|iteration|batch|loss|acc|accuracy|fold|trial|round|score|auc|f1)"
    r"""["']?[ :=#\[(]{1,4}-?\d"""
)
_PROGRESS = _words(
    _TRAINING.pattern,
    r"(^|[ \[(])\d+ ?/ ?\d+($|[ \]):,])",
    r"\b(rmse|mse|mae|r2|precision|recall|perplexity|ppl|reward|bleu|wer|map)\W{1,4}\d",
    r"\b(loaded|processed|registered)\b",
    r"(^|\W )(loading|reading|fitting|training|evaluating|predicting|registering|best) \w",
)
_SAVING = _words(r"\b(saved|saving|wrote|written|upload(ed|ing)|sync(ed|ing))\b")
_METRIC = _words(r"(?<![a-z])(loss|acc|accuracy)\W{1,4}\d")
_BAR = re.compile(r"\d%\||\d(?:it/s|s/it)\b|\[=*>\.*\]|━")
_BAD_NEWS = _words(r"error|fail|exception|fatal|cannot|could not|unable|invalid|denied|\bnot\b")
_ERROR = re.compile(
    r"\b(?:ERROR|FATAL|CRITICAL)\b(?!=)"
    r"|^\W{0,3}(?:[Ee]rror|[Ff]atal|panic)(?::(?! *-?[\d.e-]+%?$)| in | -|\])"
    r"|^[\w./-]{1,80}: (?:error|fatal|cannot)\b|^E: |^\[?[EF]\d{0,4} \S+[.:]"
    r"|^[A-Z][A-Za-z ]{0,40} failed(?::(?! *\d+$)|\.?$)|\b(?:[Aa]borting|[Gg]iving up)\W*$"
    r"|^terminate called|^ *what\(\):|^Exception in thread \"|^\((?:User|Service|Validation)Error\)"
    r"|Error Code: ScriptExecution\.|^\w{1,20}: Error #\d|\[(?:Fatal|fatal|critical)\]"
    r"""|["'](?:level|levelname|severity)["']: ?["'](?i:error|fatal|critical)["']"""
    r"|\blevel=(?:error|fatal)\b"
    r"""|^\W*(?:error\W+)?[Cc]ode\\?["']?: ?\\?["']?(?:User|Service|System)Error"""
)
_FAILURE = _words(
    r"\b(failed|failure|unable to|cannot|could not|denied|timed out)\b(?!\W{0,3}0\b)"
    r"|\berror: (?![\d.-])"
)
_EXCEPTION = re.compile(
    r"(?:[a-z_]\w*\.){0,12}(?:[A-Z_]\w{0,80})?(?:Error|Exception|Interrupt)(?::(?: |$)|\(|$)"
)
_ERROR_AS_A_METRIC = re.compile(r"(?!KeyError|ValueError)\w+Error: \d+\.\d+(?:e-?\d+|%)?")
_PROSE = _words(
    r"\b(if|when|whenever|in case|should you|tip|hint|note|todo|avoid\w*|prevent\w*)\b",
    r"\b(no|0|without|such as|e\.g\.|fix\w*|handl\w+|catch\w*|test\w*|prompt|sample)[ :]",
    r"\b(previous(ly)?|earlier|yesterday|last (run|job|time|week)|used to)\b",
    r"^\W*#|\w ['\"`]$",
)


@lru_cache(maxsize=1024)
def kind_of(text: str) -> Kind:
    """The kind of a line that is not itself an error."""
    if _NOISE.search(text) or _CHATTER.search(text):
        return Kind.CHATTER
    if text.startswith("  warnings.warn("):  # What stands above it was a warning's text.
        return Kind.RECOVERY
    is_work = _BAR.search(text) or _PROGRESS.match(text.lstrip()) or _SAVING.match(text.lstrip())
    if _DETAIL.match(text) and not is_work:
        return Kind.DETAIL
    if _RECOVERY.search(text):
        return Kind.RECOVERY
    if _WARNING.search(text):
        return Kind.WARNING
    if _BAR.search(text):
        return Kind.BAR
    is_bad_news = _BAD_NEWS.search(text)
    if not is_bad_news and _SUCCESS.search(text):
        return Kind.SUCCESS
    if not is_bad_news and _SAVING.search(text) and not _METRIC.search(text):
        return Kind.SAVING
    if not is_bad_news and _PROGRESS.search(text):
        return Kind.PROGRESS
    return Kind.LOGGED if _LOGGED.match(text) else Kind.PLAIN


def is_noise(text: str) -> bool:
    return bool(_NOISE.search(text))


def is_training(text: str) -> bool:
    return bool(_TRAINING.search(text))


def is_warning(text: str) -> bool:
    return bool(_WARNING.search(text))


def is_last_words(text: str) -> bool:
    return bool(_LAST_WORDS.search(text))


def is_exception(text: str) -> bool:
    """Whether it has the form of a traceback's last line."""
    if text.startswith("Error") or _ERROR_AS_A_METRIC.fullmatch(text):
        return False
    return bool(_EXCEPTION.match(text))


def is_marked_as_error(text: str) -> bool:
    mark = _ERROR.search(text, 0, 200)
    return mark is not None and not is_only_mentioned(text, mark.start())


def tells_of_a_failure(text: str) -> bool:
    """Whether a line says that something failed, in any words.

    Too weak a sign in a log, but enough in a few lines that someone asks about.
    """
    word = _FAILURE.search(text)
    if word is None or kind_of(text) in (Kind.WARNING, Kind.RECOVERY, Kind.CHATTER):
        return False
    return not is_only_mentioned(text, word.start())


def has_bad_news(text: str) -> bool:
    return bool(_BAD_NEWS.search(text))


def is_only_mentioned(text: str, offset: int) -> bool:
    """Whether what starts there is part of a warning, a notice or a piece of advice."""
    before = text[:offset]
    if _WARNING.search(before) or _LOGGED.match(before) or _RECOVERY.search(before):
        return True
    if is_exception(text) or _ERROR.search(before):
        return False
    return bool(_PROSE.search(before)) and not _DETAIL.match(text.lstrip())
