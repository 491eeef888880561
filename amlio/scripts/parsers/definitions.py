"""Stand-ins for what the user's code defines: functions, classes and their instances."""

import ast
from collections.abc import Callable
from functools import cached_property

from amlio.scripts.modules import Module
from amlio.scripts.parsers.things import (
    UNKNOWN,
    Call,
    Collection,
    Dictionary,
    PartOfParser,
    Thing,
    escape,
    name_of,
)

UNBOUND = Thing()


class Scope:
    """The variables of a module, of a class's body, or of one call of a function."""

    def __init__(self, module: Module, outer: "Scope | None" = None) -> None:
        self.module, self.outer = module, outer
        self.top: Scope = outer.top if outer else self
        self.variables: dict[str, object] = {}
        self.global_names: set[str] = set()
        self.results: list[object] = []
        """What each `return` that was met would give."""
        self.may_have_returned = False
        self.is_class_body = False
        self.receiver: object = None
        """The first argument of the call, which is what `super()` works on."""

    def find(self, name: str) -> object:
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.outer
        return scope.variables[name] if scope else UNBOUND


class Function(Thing):
    def __init__(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef,
        scope: Scope,
        defaults: dict[str, object],
        follow: Callable[["Function", Call], object],
    ) -> None:
        self.node, self.scope, self.defaults, self._follow = node, scope, defaults, follow
        self.name = node.name
        self.receives: str = "instance"
        """Its first argument as a method: the `instance`, the `class`, or `nothing`."""
        self.click_parameters: list[Thing] = []
        """What click's decorators have put on it, last first."""

    @cached_property
    def source(self) -> str:
        return source_text_of(self.node, self.scope.module)

    @cached_property
    def may_be_a_generator(self) -> bool:
        return "yield" in self.source

    def attribute(self, name: str) -> object:
        return UNKNOWN

    def escape(self) -> None:
        """Gives up on each parser that the function names, since untraced code may call it."""
        scope: Scope | None = self.scope
        while scope:
            for name, value in scope.variables.items():
                if isinstance(value, PartOfParser) and name in self.source:
                    value.escape()
            scope = scope.outer

    def call(self, call: Call) -> object:
        return self._follow(self, call)

    def variables_for(self, call: Call) -> dict[str, object]:
        """Its parameters, bound to the arguments of a call."""
        declared = self.node.args
        by_position = [each.arg for each in (*declared.posonlyargs, *declared.args)]
        names = [*by_position, *(each.arg for each in declared.kwonlyargs)]
        variables: dict[str, object] = dict.fromkeys(names, UNKNOWN)
        more_arguments: object = UNKNOWN
        more_keywords: object = UNKNOWN
        if call.is_complete:
            variables |= self.defaults
            variables |= dict(zip(by_position, call.arguments, strict=False))
            variables |= {name: call.keywords[name] for name in names if name in call.keywords}
            more_arguments = Collection(call.arguments[len(by_position) :])
            more_keywords = Dictionary({k: v for k, v in call.keywords.items() if k not in names})
        else:
            UNKNOWN.call(call)
        if declared.vararg:
            variables[declared.vararg.arg] = more_arguments
        if declared.kwarg:
            variables[declared.kwarg.arg] = more_keywords
        return variables


class BoundMethod(Thing):
    def __init__(self, function: Function, receiver: Thing) -> None:
        self.function, self.receiver = function, receiver

    def call(self, call: Call) -> object:
        return self.function.call(call._replace(arguments=[self.receiver, *call.arguments]))

    def escape(self) -> None:
        self.receiver.escape()


class _HasAttributes(Thing):
    def __init__(self, attributes: dict[str, object]) -> None:
        self.attributes = attributes

    def set_attribute(self, name: str, value: object) -> None:
        self.attributes[name] = value

    def escape(self) -> None:
        for name, value in list(self.attributes.items()):
            if not isinstance(value, Function):
                self.attributes[name] = UNKNOWN
                escape(value)


class Class(_HasAttributes):
    def __init__(self, node: ast.ClassDef, body: Scope, bases: list[object]) -> None:
        super().__init__(body.variables)
        self.node, self.module = node, body.module
        self.bases = [base for base in bases if name_of(base) not in ("object", "abc.ABC")]

    @property
    def is_plain(self) -> bool:
        """Whether it has one line of ancestors, all in the user's code. An `Enum` does not."""
        if not self.bases:
            return True
        base, *others = self.bases
        return not others and isinstance(base, Class) and base.is_plain

    def member(self, name: str, instance: "Instance | None" = None) -> object:
        if not (self.is_plain or isinstance(self.attributes.get(name), Function)):
            return UNKNOWN
        owner = self
        while name not in owner.attributes:
            base = owner.bases[0] if owner.bases else None
            if not isinstance(base, Class):
                return UNKNOWN
            owner = base
        found = owner.attributes[name]
        if isinstance(found, Function) and found.receives == "class":
            return BoundMethod(found, self)
        if isinstance(found, Function) and found.receives == "instance" and instance:
            return BoundMethod(found, instance)
        return found

    def attribute(self, name: str) -> object:
        return self.member(name)

    def call(self, call: Call) -> object:
        if not self.is_plain:
            return UNKNOWN.call(call)
        instance = Instance(self)
        initialise = self.member("__init__", instance)
        (initialise if isinstance(initialise, Thing) else UNKNOWN).call(call)
        return instance


class Instance(_HasAttributes):
    def __init__(self, kind: Class) -> None:
        super().__init__({})
        self.kind = kind

    def attribute(self, name: str) -> object:
        if name in self.attributes:
            return self.attributes[name]
        found = self.kind.member(name, self)
        if found is UNKNOWN:  # It may be a property, or a method with some decorator.
            self.escape()
        return found


def source_text_of(node: ast.stmt, module: Module) -> str:
    text, last = module.text, node.end_lineno or node.lineno
    return text.content[text.offset(node.lineno) : text.offset(last) + len(text.line(last))]
