"""Job types, data types and modes, and which go together."""

JOB_TYPES = (
    "command",
    "sweep",
    "pipeline",
    "spark",
    "automl",
    "import",
    "finetuning",
    "distillation",
)

MODEL_TYPES = ("custom_model", "mlflow_model", "triton_model")
DATA_TYPES = ("uri_file", "uri_folder", "mltable", *MODEL_TYPES)
LITERAL_TYPES = ("string", "integer", "number", "boolean")
DEFAULT_TYPE = "uri_folder"
DEFAULT_INPUT_MODE = "ro_mount"
DEFAULT_OUTPUT_MODE = "rw_mount"

EVAL_MODES = ("eval_mount", "eval_download")
MOUNT_MODES = ("ro_mount", "rw_mount", "eval_mount")
DOWNLOAD_MODES = ("download", "eval_download")
PREFETCH_KINDS = ("names", "data")

INPUT_MODES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(DATA_TYPES, ("ro_mount", "download", "direct")),
    "mltable": ("ro_mount", "download", "direct", *EVAL_MODES),
}
OUTPUT_MODES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(DATA_TYPES, ("rw_mount", "upload")),
    "mltable": ("rw_mount", "upload", "direct"),
}
ALL_MODES = tuple(dict.fromkeys(INPUT_MODES["mltable"] + OUTPUT_MODES["mltable"]))
OUTPUT_MODE_ALIASES = {"mount": "rw_mount"}  # The SDK's older spelling.


def mount_in_place_of(download_mode: str | None) -> str:
    """The mode that gives the same files without a download."""
    return "eval_mount" if download_mode == "eval_download" else "ro_mount"
