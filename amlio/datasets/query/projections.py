"""Translates the columns that a SELECT gives."""

from dataclasses import replace

from sqlglot import exp

from amlio.datasets.query import nans
from amlio.datasets.query.arrays import as_cell
from amlio.datasets.query.expressions import Expressions
from amlio.datasets.query.known import known_of
from amlio.datasets.query.positions import counts_from
from amlio.datasets.query.scopes import Field, Scopes, Source, Table
from amlio.datasets.query.stars import star_of, starred
from amlio.datasets.query.syntax import written
from amlio.datasets.query.trees import (
    has_aggregate,
    is_distinct,
    named,
    own_nodes,
    without_parentheses,
)


def translate_projections(
    select: exp.Select, scopes: Scopes, expressions: Expressions, is_compared: bool
) -> Table:
    is_compared = is_compared or is_distinct(select)
    keeps_nan = not (is_compared or select.args.get("group"))
    tested = set() if is_compared else nans.tested_in_groups(select)
    sources, outputs = list(scopes.innermost), Table()
    # A later column may use an earlier one's name.
    scopes.innermost.append(Source("", outputs, is_in_star=False))

    def project(node: exp.Expr, name: str) -> Field:
        cell = node.replace(as_cell(expressions.value(node.copy())))
        field = Field(name, replace(known_of(cell), counts_from=counts_from(cell)), cell.copy())
        if field.known.may_be_nan and (keeps_nan or cell.name.lower() in tested):
            nans.keep(without_parentheses(cell))
            return field
        can_keep_nan = keeps_nan or (not is_compared and has_aggregate(cell))
        if can_keep_nan and cell.parent and nans.is_tested_by_alias(cell, name, select):
            nans.let_see_nan(cell.parent)
            return field._replace(known=replace(field.known, may_be_nan=True))
        return field._replace(known=replace(field.known, may_be_nan=False))

    if not keeps_nan:
        _write_out_stars_with_floats(select, sources)
    for projection in list(select.expressions):
        if star := star_of(projection):
            replaced = {
                each.alias.lower(): project(each.this, each.alias)
                for each in star.args.get("replace") or ()
            }
            table = starred(projection, sources)
            outputs.fields += [replaced.get(each.name.lower(), each) for each in table.fields]
            outputs.is_whole &= table.is_whole
        elif _is_several_columns(projection):
            projection.replace(expressions.sql(projection.copy()))
            outputs.is_whole = False
        else:
            name = _name(projection, scopes)
            aliased = projection.replace(named(projection.unalias().copy(), name))
            outputs.fields.append(project(aliased.this, name))
            # A column has its name already, and UNNEST may give those of a struct's fields.
            is_column = isinstance(projection, exp.Column) and isinstance(aliased.this, exp.Column)
            if is_column or (isinstance(aliased.this, exp.Explode) and not projection.alias):
                aliased.replace(aliased.this)
    return outputs


def _write_out_stars_with_floats(select: exp.Select, sources: list[Source]) -> None:
    projections = []
    for projection in select.expressions:
        table = starred(projection, sources) if star_of(projection) else Table()
        if table.is_whole and any(each.known.may_be_nan for each in table.fields):
            projections += [named(f.origin.copy(), f.name) for f in table.fields if f.origin]
        else:
            projections.append(projection)
    select.set("expressions", projections)


def _is_several_columns(projection: exp.Expr) -> bool:
    """Whether it is `(struct).*`, or a pattern that could not be written out."""
    if isinstance(projection, exp.Binary) and any(map(star_of, projection.iter_expressions())):
        return True
    return any(isinstance(node, exp.Columns) for node in own_nodes(projection))


def _name(projection: exp.Expr, scopes: Scopes) -> str:
    if isinstance(projection, exp.Column) and (found := scopes.find(projection)):
        return found.field.name
    if isinstance(projection, exp.Alias | exp.Column):
        return projection.alias_or_name
    return written(projection)
