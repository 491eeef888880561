"""Follows a script statement by statement, up to where it parses its command line.

Only what every run does is relied on. A branch whose test is not known, a loop and an exception
handler are walked "in doubt": a variable that they change becomes unknown, and the trace is given
up if they touch a parser.
"""

import ast

from amlio.scripts.modules import Module
from amlio.scripts.parsers.definitions import Class, Function, Scope, source_text_of
from amlio.scripts.parsers.expressions import Evaluator
from amlio.scripts.parsers.importing import FindModule, Importer, may_affect_a_parser
from amlio.scripts.parsers.things import (
    UNKNOWN,
    Call,
    Parsed,
    Progress,
    Thing,
    Unreadable,
    escape,
    escape_contents,
    is_constant,
    items_of,
    truth_of,
)

_DEEPEST_CALL = 20
_CATCHING_EXITS = ("SystemExit", "BaseException")


class Tracer(Evaluator):
    def __init__(self, find: FindModule, progress: Progress) -> None:
        super().__init__(progress)
        self.importer = Importer(find, self.progress, self._block)
        self._running: list[Function] = []

    def trace(self, script: Module) -> Parsed:
        try:
            self.importer.run(script, "__main__")
        except Parsed as parsed:
            return parsed
        except RecursionError:
            raise Unreadable("the code is nested too deeply") from None
        raise Unreadable("no call of a known parser is reached")

    def _block(self, statements: list[ast.stmt], scope: Scope) -> bool:
        """Traces statements. Returns whether they surely leave the function."""
        for statement in statements:
            if self._statement(statement, scope):
                return True
            if scope.may_have_returned:
                self.progress.is_certain = False
        return False

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        self.count_step()
        match node:
            case ast.Expr():
                self.evaluate(node.value, scope)
            case ast.Assign():
                value = self.evaluate(node.value, scope)
                for target in node.targets:
                    self._assign(target, value, scope)
            case ast.AnnAssign() if node.value:
                self._assign(node.target, self.evaluate(node.value, scope), scope)
            case ast.Import() | ast.ImportFrom():
                for name, value in self.importer.names_bound_by(node, scope.module):
                    self.bind(name, value, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(node, self._function(node, scope), scope)
            case ast.ClassDef():
                self._define(node, self._class(node, scope), scope)
            case ast.If():
                return self._if(node, scope)
            case ast.Return():
                scope.results.append(node.value and self.evaluate(node.value, scope))
                return True
            case ast.Raise():
                self._raise(node, scope)
                return True
            case ast.Try():
                return self._try(node, scope)
            case ast.With() | ast.AsyncWith():
                return self._with(node, scope)
            case ast.Global():
                scope.global_names.update(node.names)
            case ast.Nonlocal():
                raise Unreadable("`nonlocal` is used before the parser")
            case ast.AugAssign():
                escape(self.evaluate(node.target, scope), self.evaluate(node.value, scope))
                self._assign(node.target, UNKNOWN, scope)
            case ast.Delete():
                for target in node.targets:
                    self._assign(target, UNKNOWN, scope)
            case ast.For() | ast.AsyncFor():
                escape_contents(self.evaluate(node.iter, scope))
                self._assign(node.target, UNKNOWN, scope)
                self._walk_in_doubt(scope, node.body, node.orelse)
            case ast.While():
                self.evaluate(node.test, scope)
                self._walk_in_doubt(scope, node.body, node.orelse)
            case ast.Match():
                escape(self.evaluate(node.subject, scope))
                self._walk_in_doubt(scope, *(case.body for case in node.cases))
            case _ if hasattr(node, "body"):
                raise Unreadable("a statement of a newer Python comes before the parser")
        return False

    def _walk_in_doubt(self, scope: Scope, *blocks: list[ast.stmt]) -> None:
        """Walks blocks that may or may not run."""
        returns_before = len(scope.results)
        with self.in_doubt():
            for block in blocks:
                self._block(block, scope)
        if len(scope.results) > returns_before:
            scope.may_have_returned = True

    def _if(self, node: ast.If, scope: Scope) -> bool:
        holds = truth_of(self.evaluate(node.test, scope))
        if holds is not None:
            return self._block(node.body if holds else node.orelse, scope)
        self._walk_in_doubt(scope, node.body, node.orelse)
        return False

    def _raise(self, node: ast.Raise, scope: Scope) -> None:
        if isinstance(node.exc, ast.Name) and node.exc.id == "SystemExit":
            raise Unreadable("the script may end well before it reads its arguments")
        if node.exc is not None:
            self.evaluate(node.exc, scope)  # As in `raise SystemExit(main())`.
        if self.progress.is_certain:
            raise Unreadable("the script fails before it reads its arguments")

    def _try(self, node: ast.Try, scope: Scope) -> bool:
        swallowing = [each for each in node.handlers if not _raises_again(each)]
        earlier, changes = dict(scope.variables), len(self.progress.changes)
        try:
            has_left = self._block(node.body, scope)
        except Parsed:
            if _may_survive_a_refusal(node, scope.module):
                raise Unreadable("the script catches the parser's exit") from None
            raise
        if swallowing:  # The body may have stopped anywhere.
            if len(self.progress.changes) > changes:
                raise Unreadable("a parser is built where a failure is passed over")
            with self.in_doubt():
                for name, value in earlier.items():
                    self.bind(name, value, scope)
            self._walk_in_doubt(scope, *(handler.body for handler in swallowing), node.orelse)
            if has_left:
                scope.may_have_returned, has_left = True, False
        elif not has_left:
            has_left = self._block(node.orelse, scope)
        return self._block(node.finalbody, scope) or has_left

    def _with(self, node: ast.With | ast.AsyncWith, scope: Scope) -> bool:
        for item in node.items:
            escape(self.evaluate(item.context_expr, scope))
            if item.optional_vars:
                self._assign(item.optional_vars, UNKNOWN, scope)
        if "suppress" in scope.module.text.line(node.lineno):
            self._walk_in_doubt(scope, node.body)
            return False
        return self._block(node.body, scope)

    def _assign(self, target: ast.expr, value: object, scope: Scope) -> None:
        match target:
            case ast.Name():
                self.bind(target.id, value, scope)
            case ast.Attribute():
                owner = self.evaluate(target.value, scope)
                owner = owner if isinstance(owner, Thing) else UNKNOWN
                if not self.progress.is_certain:
                    escape(value)
                    value = UNKNOWN
                owner.set_attribute(target.attr, value)
            case ast.Subscript():
                escape(self.evaluate(target.value, scope), value)
            case ast.Starred():
                self._assign(target.value, UNKNOWN, scope)
            case ast.Tuple() | ast.List():
                items = items_of(value)
                if items is None or len(items) != len(target.elts):
                    escape_contents(value)
                    items = [UNKNOWN] * len(target.elts)
                for each, item in zip(target.elts, items, strict=True):
                    self._assign(each, item, scope)

    def _define(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
        value: object,
        scope: Scope,
    ) -> None:
        decorators = [(self.evaluate(each, scope), each) for each in node.decorator_list]
        for decorator, written in reversed(decorators):
            call = Call([value], {}, True, self.line(written, scope), self.progress)
            value = (decorator if isinstance(decorator, Thing) else UNKNOWN).call(call)
        self.bind(node.name, value, scope)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> Function:
        declared = node.args
        by_position = reversed([*declared.posonlyargs, *declared.args])
        pairs = (
            *zip(by_position, reversed(declared.defaults), strict=False),
            *zip(declared.kwonlyargs, declared.kw_defaults, strict=True),
        )
        defaults = {each.arg: self.evaluate(value, scope) for each, value in pairs if value}
        # A method does not see the variables of its class's body.
        outer = scope.outer if scope.is_class_body and scope.outer else scope
        return Function(node, outer, defaults, self._follow)

    def _class(self, node: ast.ClassDef, scope: Scope) -> Class:
        bases = [self.evaluate(base, scope) for base in node.bases]
        body = Scope(scope.module, scope)
        body.is_class_body = True
        self._block(node.body, body)
        return Class(node, body, [*bases, UNKNOWN] if node.keywords else bases)

    def _follow(self, function: Function, call: Call) -> object:
        """Traces a call of one of the user's functions, and gives its result."""
        if not self._is_worth_following(function, call):
            return UNKNOWN.call(call)
        scope = Scope(function.scope.module, function.scope)
        scope.variables = function.variables_for(call)
        scope.receiver = call.get(0, "self")
        was_certain = self.progress.is_certain
        self._running.append(function)
        if not self._block(function.node.body, scope):
            scope.results.append(None)
        self._running.pop()
        self.progress.is_certain = was_certain
        first, *others = scope.results or [UNKNOWN]
        if all(other is first for other in others):
            return first
        escape(*scope.results)
        return UNKNOWN

    def _is_worth_following(self, function: Function, call: Call) -> bool:
        if function in self._running or len(self._running) >= _DEEPEST_CALL:
            return False
        if function.may_be_a_generator:  # Calling a generator runs none of it.
            return False
        given = (*call.arguments, *call.keywords.values())
        is_given_a_thing = any(not is_constant(each) and each is not UNKNOWN for each in given)
        module = function.scope.module
        return self.progress.is_certain or is_given_a_thing or may_affect_a_parser(module)


def _raises_again(handler: ast.ExceptHandler) -> bool:
    is_alone = not any(isinstance(each, ast.If | ast.Try) for each in handler.body)
    return is_alone and isinstance(handler.body[-1], ast.Raise)


def _may_survive_a_refusal(node: ast.Try, module: Module) -> bool:
    """Whether the job could still succeed after the parser has raised `SystemExit` in the body."""
    last_words = "".join(source_text_of(each, module) for each in node.finalbody)
    if "exit(" in last_words or "return" in last_words:
        return True
    for handler in node.handlers:
        caught = ast.unparse(handler.type) if handler.type else "BaseException"
        last = handler.body[-1]
        passes_it_on = _raises_again(handler) and isinstance(last, ast.Raise) and last.exc is None
        if any(name in caught for name in _CATCHING_EXITS) and not passes_it_on:
            return True
    return False
