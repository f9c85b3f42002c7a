"""A `plot` statement: a subject, then options such as `x in 0..5`, `seed = 2` and `curve(m = 0)`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sympy import Expr, Symbol

from bayes_sym.algebra.traversal import free
from bayes_sym.model.graph import Graph
from bayes_sym.numeric.evaluate import floats
from bayes_sym.queries.answer import answer
from bayes_sym.queries.result import Result
from bayes_sym.syntax.settings import read_setting
from bayes_sym.syntax.source import BayesSymError, did_you_mean, either
from bayes_sym.syntax.tree import Call, Command, Let, Name, Range, Relation, Tree

Build = Callable[[Sequence[Let]], Graph]
"""Gives the model with some values in it."""
Window = tuple[float, float]


@dataclass(frozen=True)
class Plot:
    subject: Tree
    build: Build
    settings: tuple[Let, ...]
    options: dict[str, Relation] = field(default_factory=dict)
    ranges: dict[str, Relation] = field(default_factory=dict)
    curves: list[tuple[Let, ...]] = field(default_factory=list)

    @property
    def kind(self) -> str:
        match self.subject:
            case Call(function=name) | Name(text="graph" as name):
                return name
        return ""

    @property
    def call(self) -> Call:
        assert isinstance(self.subject, Call)
        return self.subject

    def accept(self, *options: str, curves: bool = False) -> None:
        """Refuse what this kind of plot would ignore."""
        for name, option in self.options.items():
            if name not in options:
                hint = (
                    did_you_mean(name, options)
                    or f"give the model's values after `with`: with {option.span.text}"
                )
                raise BayesSymError(f"this plot has no option {name}", option.span, hint)
        if self.curves and not curves:
            raise BayesSymError("this plot has no curves to compare", self.curves[0][0].span, "use `with`")

    def graphs(self) -> Iterator[tuple[Graph, tuple[Let, ...]]]:
        """The model for each curve, with the values that set it apart."""
        for own in self.curves or [()]:
            yield self.build((*self.settings, *own)), own

    def ask(self, graph: Graph, function: str, **changes: tuple[Tree, ...]) -> Result:
        """Another query on the subject's variables."""
        return answer(graph, replace(self.call, function=function, **changes))  # type: ignore[arg-type]

    def number(self, graph: Graph, option: str, default: float) -> float:
        return value_of(graph, self.options[option].operands[1]) if option in self.options else default

    def windows(self, graph: Graph, symbols: Sequence[Symbol]) -> list[Window | None]:
        """The range that was asked for along each axis."""
        names = [symbol.name for symbol in symbols]
        found: dict[str, Window] = {}
        for name, option in self.ranges.items():
            low, high = (value_of(graph, end) for end in option.operands[1].children())
            if name not in names:
                raise BayesSymError(
                    f"{name} is not an axis of this plot", option.span, f"write {either(names)}"
                )
            if not 0 < high - low < float("inf"):
                raise BayesSymError("a range must be finite, and run upwards", option.span)
            found[name] = low, high
        return list(map(found.get, names))


def value_of(graph: Graph, tree: Tree) -> float:
    value = floats(answer(graph, tree).derivation.formula, [])()
    if not isinstance(value, float) or value != value:
        raise BayesSymError("expected a number", tree.span)
    return value


def require_values(formula: Expr, axes: Sequence[Expr]) -> None:
    if missing := sorted(symbol.name for symbol in free(formula).difference(axes)):
        message = f"to draw this, {either(missing, 'and')} need{'' if missing[1:] else 's'} a value"
        raise BayesSymError(message, hint=f"add `with {missing[0]} = ...`, or use let, --set or --data")


def read_plot(command: Command, build: Build) -> Plot:
    subject, *options = command.subjects
    plot = Plot(subject, build, command.settings)
    for option in options:
        match option:
            case Relation(operands=(Name(text=name), Range()), signs=(Name(text="in"),)):
                plot.ranges[name] = option
            case Relation(operands=(Name(text=name), _), signs=(Name(text="="),)):
                plot.options[name] = option
            case Call(function="curve", given=()) if option.arguments:
                plot.curves.append(tuple(map(read_setting, option.arguments)))
            case _:
                hint = "a plot has one subject; an option is like x in 0..5, seed = 2 or curve(m = 0)"
                raise BayesSymError("this is not an option of a plot", option.span, hint)
    return plot
