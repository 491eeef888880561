"""Translates lambdas and list comprehensions, whose variables hide columns of the same name."""

from collections.abc import Callable

from sqlglot import exp

from amlio.datasets.query.known import Known
from amlio.datasets.query.positions import counts_from
from amlio.datasets.query.scopes import Field, Scopes, Source, Table
from amlio.datasets.query.trees import function_name

Translate = Callable[[exp.Expr], exp.Expr]


def takes_lambda(node: exp.Expr) -> bool:
    if isinstance(node, exp.Comprehension):
        return True
    is_call = isinstance(node, exp.Func) and not isinstance(node, exp.Columns)
    return is_call and any(isinstance(each, exp.Lambda) for each in node.iter_expressions())


def translate(node: exp.Expr, scopes: Scopes, sql: Translate) -> exp.Expr:
    if isinstance(node, exp.Comprehension):
        variables = [node.args[key] for key in ("expression", "position") if node.args.get(key)]
        bodies = [node.args[key] for key in ("this", "condition") if node.args.get(key)]
        arguments = [node.args["iterator"]]
    else:
        function = next(each for each in node.iter_expressions() if isinstance(each, exp.Lambda))
        variables, bodies = function.expressions, [_with_columns(function)]
        arguments = [each for each in node.iter_expressions() if each is not function]
    arguments = [each.replace(sql(each.copy())) for each in arguments]

    item = Known(counts_from=counts_from(arguments[0]) if arguments else None)
    knowns = [item, Known(counts_from=1)]
    if "reduce" in function_name(node):
        knowns.insert(0, Known())  # The result so far.
    fields = [Field(each.name, known) for each, known in zip(variables, knowns, strict=False)]
    with scopes.opened(Source("", Table(fields))):
        for body in bodies:
            body.replace(sql(body.copy()))
    return node


def _with_columns(function: exp.Lambda) -> exp.Expr:
    """The lambda's body, with its variables as columns. As bare names, they are not looked up."""
    names = {each.name.lower() for each in function.expressions}
    for name in list(function.this.find_all(exp.Identifier)):
        if name.name.lower() in names and _is_a_use(name):
            name.replace(exp.Column(this=name.copy()))
    body: exp.Expr = function.this
    return body


def _is_a_use(name: exp.Identifier) -> bool:
    declaring: dict[type, tuple[str, ...]] = {
        exp.Lambda: ("expressions",),
        exp.Comprehension: ("expression", "position"),
        exp.Dot: ("expression",),
        exp.PropertyEQ: ("this",),
    }
    if name.parent is None or isinstance(name.parent, exp.Column):
        return False
    return name.arg_key not in declaring.get(type(name.parent), ())
