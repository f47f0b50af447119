"""The other commands, each as a function. Keywords are the command's options."""

import math
from typing import Any

from proviso._calls import run
from proviso._columns import is_a
from proviso._library import lib
from proviso._native import FilePath, Handle, c_string
from proviso._tables import Table, is_path, open_data
from proviso.errors import UsageError
from proviso.model import Model, load_model
from proviso.rules import Rules, as_rules, source_of


def _opened(given: Model | Rules | FilePath, options: dict[str, Any]) -> Model | Rules:
    if isinstance(given, Model):
        return given
    reshaped = any(options.get(name) is not None for name in ("set", "engine"))
    if is_path(given) and lib.pv_path_is_model(c_string(given)) and not reshaped:
        return load_model(given)
    return as_rules(given, options)


def init(data: Table, label: str, **options: Any) -> str:
    """A rule file to start from, whose labels are those in the column `label`."""
    result = run("init", "pv_data_init", open_data(data), options={**options, "label": label})
    return result.content().decode()


def check(rules: Rules | FilePath, data: Table = None, **options: Any) -> dict[str, Any]:
    """`Rules.check`, also on a file."""
    compiled = as_rules(rules, options)
    return compiled.check(data, **options)


def diff(
    old: Rules | Model | FilePath, new: Rules | Model | FilePath, data: Table = None, **options: Any
) -> dict[str, Any]:
    """As `proviso diff --json`: what a change to the rules does, and to two models' decisions."""
    before, after = _opened(old, dict(options)), _opened(new, options)
    if isinstance(before, Model) and isinstance(after, Model) and data is not None:
        arguments = (before._predictor, after._predictor, open_data(data))
        return run("diff", "pv_predictor_diff", *arguments, options=options).report()
    source = None if data is None else open_data(data)
    handles = (before._obeyed._handle, after._obeyed._handle)
    return run("diff", "pv_rules_diff", *handles, source, options=options).report()


def import_model(rules: Rules | FilePath, trees: Any, **options: Any) -> Model:
    """As `proviso import`, from a file, a `Booster`, an `LGBMClassifier` or an `XGBClassifier`.

    `classes` has the label of each class. An `LGBMClassifier` knows them itself.
    """
    compiled, handle = as_rules(rules, options), Handle("model")
    if is_path(trees):
        source = source_of(trees, None)
    else:
        source = source_of(f"the {type(trees).__name__}", _saved(trees, compiled, options))
    result = run(
        "import", "pv_model_import", compiled._handle, *source, options=options, out=handle
    )
    model = Model(handle, compiled)
    model.report = result.report()
    return model


def _saved(trees: Any, rules: Rules, options: dict[str, Any]) -> str:
    """What its library would write. `options` gets what that leaves out."""
    if is_a(trees, "lightgbm", "LGBMClassifier"):
        if options.get("classes") is None:
            options["classes"] = trees.classes_
        elif not isinstance(options["classes"], str):
            rules._require_no_relabelling(trees.classes_.tolist(), options["classes"])
        trees = trees.booster_
    elif is_a(trees, "xgboost", "XGBClassifier"):
        if trees.missing is not None and not math.isnan(trees.missing):
            raise UsageError(
                f"XGBoost saves no missing={trees.missing}; declare `missing {{{trees.missing}}}` "
                "on the inputs, and import its `get_booster()`"
            )
        if hasattr(trees, "best_iteration"):
            options.setdefault("rounds", trees.best_iteration + 1)
        trees = trees.get_booster()
    if is_a(trees, "lightgbm", "Booster"):
        return trees.model_to_string()
    if is_a(trees, "xgboost", "Booster"):
        return trees.save_raw("json").decode()
    raise UsageError(
        f"a {type(trees).__name__} cannot be imported; `Verified` takes any classifier"
    )


def sweep(rules: Rules | FilePath, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
    """As `proviso sweep --json`, with the chart as `svg`: `param={"gap": [0.01, 0.05]}`."""
    compiled = as_rules(rules, options)
    source = open_data(compiled._labelled(data, y))
    result = run("sweep", "pv_rules_sweep", compiled._handle, source, options=options)
    return {**result.report(), "svg": result.content().decode()}


def audit(
    model: Model | Rules | FilePath | None = None,
    data: Table = None,
    *,
    against: Rules | FilePath | None = None,
    reviewed: Table = None,
    **options: Any,
) -> dict[str, Any]:
    """As `proviso audit --json`: a bound on how often outputs break the true requirement.

    Trusted rules judge, as `against`. Or a person does: with neither keyword, `csv` is a sample of
    outputs to review, and `audit(reviewed=...)` takes it back with its `ok` column filled in.
    """
    if reviewed is not None:
        if not (model is None and data is None and against is None):
            raise UsageError("`reviewed` holds all that is needed, so give nothing else")
        return run("audit", "pv_data_audit", open_data(reviewed), options=options).report()
    if model is None or data is None:
        raise UsageError("give a model and data, rules with data and scores=..., or reviewed=...")
    return _opened(model, options).audit(data, against=against, **options)


def fmt(path: FilePath | None = None, *, text: str | None = None, **options: Any) -> str:
    """Rules laid out in the standard way. With no `text` the file is rewritten, unless `check`."""
    return run("fmt", "pv_path_format", *source_of(path, text), options=options).content().decode()
