"""Lowering of expressions and conditions from syntax trees to SymPy."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import sympy

from symbpinn.language import arithmetic, calls, functions, places
from symbpinn.language.limits import MAX_EXPANSION, MAX_NESTING
from symbpinn.language.scope import DESCRIPTIONS, Entry, Scope, Value, Vector
from symbpinn.language.suggestions import unknown_name
from symbpinn.language.tree import Node, Tree, Word, walk, written
from symbpinn.model import markers
from symbpinn.model.errors import SpecError, mistake, point_at
from symbpinn.model.wording import suggest

_CONDITIONS = ("formula", "conjunction", "negation", "comparison", "BOUNDARY", "edge")
# A level of brackets takes a few levels of the tree.
_MAX_DEPTH = 3 * MAX_NESTING


@dataclass
class Lowering:
    """What an expression may hold depends on `use`.

    In a "plain" expression fields have no point values. An "observed" one has those, at shifted times too,
    and an "output" has extremes as well. A "condition" keeps the point values of textbook form as markers,
    and a "placed" one drops them for its place.
    """

    scope: Scope
    use: Literal["plain", "observed", "output", "condition", "placed"] = "plain"
    bound: Mapping[str, Value] = field(default_factory=dict)
    """Names that shadow the scope: the arguments of a function, or the columns of a file."""
    strings: Mapping[str, sympy.Expr] = field(default_factory=dict)
    fixed: Mapping[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    """What the enclosing `at`s fix, and so no extreme ranges over."""
    depth: int = 0

    @property
    def reads_solution(self) -> bool:
        """Whether the expression is read off a finished solution, and so may look anywhere in it."""
        return self.use in ("observed", "output")

    def value(self, tree: Tree) -> Value:
        self.depth += 1
        try:
            if self.depth > _MAX_DEPTH:
                raise arithmetic.too_deep()
            if tree.type in _CONDITIONS:
                mend = "write (1 if condition else 0) for a number, or name it with 'region'"
                if any(part.type == "equality" for part in walk(tree)):
                    mend = "an argument is a bare value, as in u(x, 0); elsewhere, look for a stray '='"
                raise mistake(f"'{written(tree)}' is a condition, where a value is needed", mend)
            result = getattr(self, f"_{tree.type.lower()}")(tree)
            if isinstance(result, tuple):
                return tuple(map(self.scope.gauge.fit, result))
            result = self.scope.gauge.fit(result)
            if tree.type in ("power", "call") and result.args and _is_constant(result, self.scope):
                arithmetic.estimate(result, self.scope.values)
            return result
        except SpecError as error:
            raise point_at(tree, error) from None
        except (TypeError, ValueError, ZeroDivisionError):
            # SymPy refuses to order a value that is infinite or not real, wherever its rewriting meets one.
            raise point_at(tree, arithmetic.undefined()) from None
        finally:
            self.depth -= 1

    def scalar(self, tree: Tree) -> sympy.Expr:
        if isinstance(result := self.value(tree), tuple):
            raise _vector_for_scalar(tree)
        return result

    def vector(self, tree: Tree) -> Vector:
        if not isinstance(result := self.value(tree), tuple):
            mend = "a vector is grad(f), normal or [a, b]; the derivative of a scalar is diff(f, x)"
            raise mistake(f"'{written(tree)}' is a scalar, where a vector is needed", mend, tree.span)
        return result

    def condition(self, tree: Tree, depth: int = 0) -> sympy.Basic:
        if depth > _MAX_DEPTH:
            raise point_at(tree, arithmetic.too_deep())
        result = self._region(tree) if isinstance(tree, Word) else self._compound(tree, depth + 1)
        return self.scope.gauge.fit(result)

    def named(self, word: Word, called: bool = False) -> tuple[Entry, Vector]:
        """The declaration that a name refers to, and the coordinates that its suffix differentiates by."""
        if entry := self.scope.entries.get(word.text):
            return entry, ()
        readings = list(self.scope.readings(word.text))
        if not readings and self.use == "output":
            varied = tuple(entry.meaning for entry in self.scope.of_kind("vary"))
            readings = list(self.scope.readings(word.text, varied))
        if len(readings) != 1 or readings[0][0].name in self.bound:
            raise unknown_name(self.scope, word, self.bound, called)
        return readings[0]

    def expand(self, entry: Entry, arguments: list[Value]) -> Value:
        """The body of a `let` function."""
        self.scope.expansion_steps += entry.meaning
        if self.scope.expansion_steps > MAX_EXPANSION:
            raise mistake(
                f"writing out the 'let' functions takes more than {MAX_EXPANSION:,} steps", "nest fewer calls"
            )
        bound = dict(zip((word.text for word in entry.signature), arguments, strict=True))
        return replace(self, use="plain", bound=bound, strings={}).value(entry.body)

    def _number(self, word: Word) -> sympy.Expr:
        return arithmetic.number(word.text)

    _superscript = _number

    def _imaginary(self, word: Word) -> sympy.Expr:
        digits = word.text[:-1]
        if "j" in self.scope.entries or "j" in self.bound:
            mend = f"write {digits}*j for the product; to use the imaginary unit, rename 'j'"
            raise mistake(f"'{word.text}' could be an imaginary number or {digits} times your 'j'", mend)
        return arithmetic.number(digits) * sympy.I

    def _pi(self, word: Word) -> sympy.Expr:
        return sympy.pi

    def _normal(self, word: Word) -> Vector:
        return functions.normal(self.scope)

    def _string(self, word: Word) -> sympy.Expr:
        if word.text not in self.strings:
            raise mistake("a string cannot stand here", "it names a column, on the right of '=' in a mapping")
        return self.strings[word.text]

    def _name(self, word: Word) -> Value:
        if word.text in self.bound:
            return self.bound[word.text]
        entry, suffix = self.named(word)
        calls.check_bare_use(entry, self)
        result = entry.meaning
        for coordinate in suffix:
            result = arithmetic.derivative(result, coordinate)
        return result

    def _group(self, node: Node) -> Value:
        return self.value(node.children[1])

    def _vector(self, node: Node) -> Vector:
        entries = node.children[1:-1]
        if len(entries) != len(self.scope.space):
            cause = f"a vector has one entry for each space coordinate, which makes {len(self.scope.space)}"
            raise mistake(cause, "use round brackets for grouping")
        return tuple(map(self.scalar, entries))

    def _sum(self, node: Node) -> Value:
        trees = node.children[::2]
        terms = [self.value(tree) for tree in trees]
        vectors = [isinstance(term, tuple) for term in terms]
        if any(vectors) and not all(vectors):
            raise _vector_for_scalar(trees[vectors.index(True)])
        signs = [1, *(-1 if word.text == "-" else 1 for word in node.children[1::2])]
        sums = tuple(
            sympy.Add(*(part if sign > 0 else -part for sign, part in zip(signs, parts, strict=True)))
            for parts in zip(*map(_entries, terms), strict=True)
        )
        return sums if vectors[0] else sums[0]

    def _product(self, node: Node) -> Value:
        """All factors are multiplied at once, signs too, since SymPy would multiply out `2*(a + b)`."""
        factors, vector = [], None
        for operator, tree in zip([None, *node.children[1::2]], node.children[::2], strict=True):
            while tree.type == "signed":
                sign, tree = tree.children
                factors += [sympy.S.NegativeOne] * (sign.text == "-")
            if operator and operator.text == "/":
                factors.append(arithmetic.power(self.scalar(tree), sympy.S.NegativeOne))
            elif not isinstance(factor := self.value(tree), tuple):
                factors.append(factor)
            elif vector:
                raise mistake("two vectors cannot be multiplied with '*'", "write dot(V, W)")
            else:
                vector = factor
        products = tuple(arithmetic.product([*factors, part]) for part in vector or [sympy.S.One])
        return products if vector else products[0]

    def _signed(self, node: Node) -> Value:
        return self._product(Node("product", [node]))

    def _power(self, node: Node) -> sympy.Expr:
        return arithmetic.power(*map(self.scalar, node.children))

    def _primed(self, node: Node) -> sympy.Expr:
        operand, primes = node.children
        if operand.type == "NAME" and operand.text in self.bound:
            raise mistake("the arguments of a function take no prime", f"write diff({operand.text}, x)")
        function = self.scalar(operand)
        free = sorted(self.scope.free_coordinates(function), key=str)
        if len(free) != 1 or calls.is_of_fields(function, self.scope):
            name = written(operand)
            kind = DESCRIPTIONS.get(self.scope.kind(name) or "", "constant")
            depends = f"varies with {' and '.join(map(str, free))}" if free else f"is {kind}"
            mend = (
                f"name the coordinate, as in diff({name}, {free[-1]})"
                if free
                else f"to solve for it, declare: field {name}"
            )
            raise mistake(f"a prime is for a function of one coordinate, but {name} {depends}", mend)
        return functions.differentiate(self.scope, function, free[0], sympy.Integer(len(primes.text)))

    def _call(self, node: Node) -> Value:
        callee, _, *arguments, _ = node.children
        return calls.lower_call(self, callee, [argument for argument in arguments if argument is not None])

    def _choice(self, node: Node) -> Value:
        trees, conditions = [], []
        while node.type == "choice":
            then, test, node = node.children
            trees.append(then)
            conditions.append(self.condition(test))
            places.check_test(conditions[-1], self.scope)
        values = [self.value(tree) for tree in (*trees, node)]
        if len({isinstance(value, tuple) for value in values}) > 1:
            raise mistake("one branch is a vector and another is a scalar", "make the branches alike")
        chosen = tuple(
            arithmetic.choose(conditions, parts) for parts in zip(*map(_entries, values), strict=True)
        )
        return chosen if isinstance(values[0], tuple) else chosen[0]

    def _placed(self, node: Node) -> sympy.Expr:
        if not self.reads_solution:
            mend = "the place of a condition follows the whole equation, as in: u = 0 at x = 1"
            raise mistake("'at' inside an expression is for a mapping or an 'output' only", mend)
        expression, place = node.children
        fixed = places.point(self.condition(place), self.scope)
        inner = replace(self, fixed={**self.fixed, **fixed}).scalar(expression)
        return places.at(inner, fixed, self.scope)

    def _region(self, word: Word) -> sympy.Basic:
        if word.type == "BOUNDARY":
            functions.space_of(self.scope)
            return markers.BOUNDARY
        if word.type == "NAME" and word.text not in self.bound:
            if self.scope.kind(word.text) == "region":
                return self.scope.entries[word.text].meaning
            if word.text not in self.scope.entries:
                known = ["boundary", *(entry.name for entry in self.scope.of_kind("region"))]
                mend = "a side is written x = 0, and a region is declared with 'region'"
                raise mistake(f"unknown region '{word.text}'", suggest(word.text, known, mend), word.span)
        raise _value_for_condition(word)

    def _compound(self, node: Node, depth: int) -> sympy.Basic:
        match node.type:
            case "group":
                return self.condition(node.children[1], depth)
            case "negation":
                return places.negate(self.condition(node.children[1], depth))
            case "formula" | "conjunction":
                join = sympy.Or if node.type == "formula" else sympy.And
                return join(*(self.condition(child, depth) for child in node.children))
            case "comparison":
                return self._comparison(node)
            case "edge":
                name = node.children[2]
                if self.named(name)[0].kind != "region":
                    raise mistake(
                        f"'{name.text}' is not a region", "a side of the box is written x = 0", name.span
                    )
                return markers.boundary_of(name.text)
        raise _value_for_condition(node)

    def _comparison(self, node: Node) -> sympy.Basic:
        members = [self.scalar(tree) for tree in node.children[::2]]
        signs = ["=" if sign.type == "equality" else sign.text for sign in node.children[1::2]]
        if any(member.has(sympy.I) for member in members):
            raise mistake("only real values can be compared", "compare re(...) or abs(...)", node.span)
        if set(signs) == {"="}:
            return sympy.And(*(places.equal(member, members[-1], self.scope) for member in members[:-1]))
        if "=" in signs:
            raise mistake("'=' cannot be chained with '<' or '>'", "join the two with 'and'", node.span)
        pairs = zip(signs, itertools.pairwise(members), strict=True)
        return sympy.And(*(places.compare(sign, *pair) for sign, pair in pairs))


def _entries(value: Value) -> Vector:
    return value if isinstance(value, tuple) else (value,)


def _is_constant(node: sympy.Basic, scope: Scope) -> bool:
    """Stops at the first symbol that is not a param, so that it is cheap on a large expression."""
    if node.is_Symbol or isinstance(node, sympy.core.function.AppliedUndef):
        return node in scope.values
    return all(_is_constant(part, scope) for part in node.args)


def _vector_for_scalar(tree: Tree) -> SpecError:
    mend = "use div(V), dot(V, W) or a single derivative such as u_x; round brackets are for grouping"
    return mistake(f"'{written(tree)}' is a vector, where a scalar is needed", mend, tree.span)


def _value_for_condition(tree: Tree) -> SpecError:
    mend = (
        "write a comparison such as x = 0 or x < 1 (in full after each 'or'), a region's name, or 'boundary'"
    )
    return mistake(f"'{written(tree)}' is a value, where a condition is needed", mend, tree.span)
