"""The keys of an AutoML step. amlio checks their names and types, and changes nothing in them."""

from amlio.spec.compute import HasIdentity, HasNodes, HasServices
from amlio.spec.fields import TEXT, any_of, choice, items, mapping, number, record, text
from amlio.spec.ports import INPUT
from amlio.spec.records import Field, Record
from amlio.spec.search import Draw, EarlyTermination, sampling_field
from amlio.spec.shapes import Shape

_TASKS = (
    *("classification", "regression", "forecasting"),
    *("image_classification", "image_classification_multilabel"),
    *("image_object_detection", "image_instance_segmentation"),
    *("text_classification", "text_classification_multilabel", "text_ner"),
)
_METRICS = (
    *("accuracy", "auc_weighted", "average_precision_score_weighted", "iou", "norm_macro_recall"),
    *("precision_score_weighted", "mean_average_precision", "r2_score", "spearman_correlation"),
    *("normalized_mean_absolute_error", "normalized_root_mean_squared_error"),
)
_INTEGER, _NUMBER, _FLAG = Shape(("integer",)), Shape(("number",)), Shape(("boolean",))
_TEXTS = Shape(("array",), each=TEXT)
_TEXT_OR_TEXTS = Shape(("string", "array"), each=TEXT)
_COUNT_OR_AUTO = Shape(("integer", "string"))


def _keys(names: str, shape: Shape) -> dict[str, Shape]:
    return dict.fromkeys(names.split(), shape)


def _settings(doc: str, keys: dict[str, Shape]) -> Field[dict[str, object]]:
    return Field(Shape(("object",), doc, "{NAME: VALUE}", keys=keys), lambda spot: spot.mapping)


_LIMITS = {
    **_keys("max_trials max_concurrent_trials max_cores_per_trial max_nodes", _INTEGER),
    **_keys("timeout_minutes trial_timeout_minutes", _INTEGER),
    "enable_early_termination": _FLAG,
    "exit_score": _NUMBER,
}
_FEATURIZATION = {
    **_keys("mode dataset_language", TEXT),
    **_keys("column_name_and_types transformer_params", Shape(("object",))),
    "blocked_transformers": _TEXTS,
    "enable_dnn_featurization": _FLAG,
}
_TRAINING = {
    **_keys("enable_dnn_training enable_model_explainability enable_onnx_compatible_models", _FLAG),
    **_keys("enable_stack_ensemble enable_vote_ensemble", _FLAG),
    **_keys("allowed_training_algorithms blocked_training_algorithms", _TEXTS),
    "ensemble_model_download_timeout_minutes": _INTEGER,
    "stack_ensemble_settings": Shape(("object",)),
    "training_mode": TEXT,
}
_FORECASTING = {
    **_keys("time_column_name frequency country_or_region_for_holidays feature_lags", TEXT),
    **_keys("short_series_handling_config use_stl target_aggregate_function", TEXT),
    **_keys("forecast_horizon target_rolling_window_size seasonality", _COUNT_OR_AUTO),
    **_keys("time_series_id_column_names features_unknown_at_forecast_time", _TEXT_OR_TEXTS),
    "cv_step_size": _INTEGER,
    "target_lags": Shape(("integer", "string", "array"), each=_INTEGER),
}
_MODEL_SETTINGS = {
    **_keys("ams_gradient distributed early_stopping enable_onnx_normalization", _FLAG),
    **_keys("nesterov multi_scale", _FLAG),
    **_keys("checkpoint_frequency early_stopping_delay early_stopping_patience", _INTEGER),
    **_keys("evaluation_frequency gradient_accumulation_step layers_to_freeze", _INTEGER),
    **_keys("number_of_epochs number_of_workers random_seed step_lr_step_size", _INTEGER),
    **_keys("training_batch_size validation_batch_size warmup_cosine_lr_warmup_epochs", _INTEGER),
    **_keys("training_crop_size validation_crop_size validation_resize_size", _INTEGER),
    **_keys("weighted_loss box_detections_per_image image_size max_size min_size", _INTEGER),
    "gradient_accumulation_steps": _INTEGER,
    **_keys("beta1 beta2 learning_rate momentum step_lr_gamma warmup_cosine_lr_cycles", _NUMBER),
    **_keys("weight_decay warmup_ratio box_score_threshold nms_iou_threshold", _NUMBER),
    **_keys("tile_overlap_ratio tile_predictions_nms_threshold validation_iou_threshold", _NUMBER),
    **_keys("model_name model_size optimizer learning_rate_scheduler augmentations", TEXT),
    **_keys("advanced_settings checkpoint_run_id tile_grid_size validation_metric_type", TEXT),
    **_keys("log_training_metrics log_validation_loss", TEXT),
}


_SEARCHED = Shape(
    ("object",),
    keys={
        name: Draw.SHAPE._replace(types=(*fixed.types, "object"))
        for name, fixed in _MODEL_SETTINGS.items()
    },
)


class _Sweep(Record):
    sampling_algorithm = sampling_field()
    early_termination = record(
        EarlyTermination, "The policy that stops poor trials early.", "{type: bandit}"
    )


def _table(doc: str) -> Field[object]:
    return Field(INPUT._replace(types=("string", "object"), doc=doc), lambda spot: spot.value)


class AutoMLWork(HasNodes, HasIdentity, HasServices):
    task = choice("The machine learning task.", *_TASKS)
    primary_metric = choice("The metric by which models are ranked.", *_METRICS)
    training_data = _table("The table to train on.")
    validation_data = _table("The table to compare models on.")
    test_data = _table("The table to test the best model on.")
    validation_data_size = number("The share of the training data to compare models on.")
    test_data_size = number("The share of the training data to test on.")
    n_cross_validations = any_of(("integer", "string"), "The number of folds, or `auto`.")
    cv_split_column_names = items("The columns that say which fold a row is in.", "[fold]")
    target_column_name = text("The column to predict.", "COLUMN")
    weight_column_name = text("The column that holds each row's weight.")
    positive_label = text("The class that counts as positive.")
    limits = _settings("The limits on trials and time.", _LIMITS)
    featurization = _settings("How columns are prepared.", _FEATURIZATION)
    training = _settings("Which models are tried on a table.", _TRAINING)
    forecasting = _settings("How a time series is read.", _FORECASTING)
    training_parameters = _settings("Fixed settings, for images and text.", _MODEL_SETTINGS)
    search_space = items("Settings to search, for images and text.", "[{model_name: a}]", _SEARCHED)
    sweep = record(_Sweep, "How `search_space` is searched.", "{sampling_algorithm: random}")
    log_verbosity = choice(
        "How much is logged.", "not_set", "debug", "info", "warning", "error", "critical"
    )
    environment_id = text("The environment that the trials run in.")
    variables = mapping(
        "The environment variables of the step's processes.", TEXT, key="environment_variables"
    )
