"""The small parts of the grammar: numbers, names, brackets, scripts, calls and derivatives."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

from bayes_sym.syntax.latex.chains import OPENING, RELATIONS
from bayes_sym.syntax.latex.cursor import Cursor, cover, outermost, split
from bayes_sym.syntax.latex.macros import Token, spell
from bayes_sym.syntax.latex.trees import Apply, Big, Raised, root
from bayes_sym.syntax.numbers import read_number
from bayes_sym.syntax.source import BayesSymError
from bayes_sym.syntax.tree import Call, Index, ListOf, Name, Number, Operation, Relation, Tree

_STARTS = OPENING | {
    "\\frac",
    "\\sqrt",
    "\\binom",
    "\\infty",
    "\\sum",
    "\\prod",
    "\\int",
    "\\iint",
    "\\iiint",
}
_STARTS |= {"\\nabla", "\\dots", "\\neg"}
_MATRICES = {
    f"\\begin:{name}" for name in ("matrix", "pmatrix", "bmatrix", "vmatrix", "smallmatrix", "array")
}
_CASES = {"\\begin:cases", "\\begin:dcases"}
_ROUNDING = {"\\lfloor": "floor", "\\lceil": "ceiling"}
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?%?|\d*\.?\d+%?")
_ALWAYS_FUNCTIONS = {"Gamma", "E:bb", "P:bb", "V:bb", "N:cal", "1:bb", "I:bb", "E:bf", "L:cal", "O:cal"}
_USUAL_FUNCTIONS = {"E", "P", "f", "g", "h", "F", "psi", "Phi", "ell", "L", "H", "O"}
INCREMENTS = frozenset({"d", "Delta", "delta"})
"""`\\Delta x` is one name, unless `\\Delta` also stands alone."""
_INVERTED = {"f", "g", "h", "F", "G", "Phi"}


@dataclass(frozen=True)
class Vocabulary:
    """What the surrounding text shows about its letters, which tells `f(x + 1)` from `n(x + 1)`."""

    functions: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    prime_transposes: bool = False


def _vector(call: Apply) -> Tree:
    """The bold `\\phi(x_n)` is a family of vectors."""
    point = call.arguments[0]
    if isinstance(point, Index) and root(call.head) not in _ALWAYS_FUNCTIONS | {"P:bf"}:
        return Index(call.span, call.head, (point.base, *point.indices))
    return call


class Atoms(Cursor):
    def __init__(self, tokens: list[Token], vocabulary: Vocabulary, choices: Mapping[str, int]) -> None:
        super().__init__(tokens, choices)
        self.vocabulary = vocabulary
        self.bars: list[str] = []
        self.integrals = 0
        self.differentials: list[Tree] = []
        """Those met inside a fraction, as in `\\int \\frac{dx}{x}`."""

    def part(self, tokens: list[Token]) -> Self:
        """A parser for tokens that stand inside these."""
        raise NotImplementedError

    def expression(self) -> Tree:
        raise NotImplementedError

    def term(self) -> Tree:
        raise NotImplementedError

    def whole(self) -> Tree:
        tree = self.expression()
        while self.peek() in ("\\cap", "\\cup", "\\setminus"):
            text, other = self.take().text, self.expression()
            other = Operation(other.span, "not", (other,)) if text == "\\setminus" else other
            tree = Operation(self.since(0), "or" if text == "\\cup" else "and", (tree, other))
        if self.peek():
            raise self.unknown(self.take())
        return tree

    def arguments(self) -> tuple[Tree, ...]:
        """Expressions or relations, between commas."""
        if self.peek() == "\\substack":
            self.take()
            return self.part(split(self.argument(), "\\\\")[0]).arguments()
        return tuple(map(self._relation, split(self.tokens, ",", ";")))

    def _relation(self, tokens: list[Token]) -> Tree:
        if tokens and all(token.kind in ("prose", "word") for token in tokens):
            return Name(cover(tokens[0], tokens[-1]), spell(tokens))
        if spell(tokens) in ("+", "-", "*", "\\dots"):
            return Name(tokens[0].span, tokens[0].text)
        sides = tuple(self.part(side).whole() for side in split(tokens, *RELATIONS))
        signs = tuple(
            Name(tokens[place].span, text) for place, text in outermost(tokens) if text in RELATIONS
        )
        return Relation(cover(tokens[0], tokens[-1]), sides, signs) if signs else sides[0]

    def at_factor(self) -> bool:
        text = self.peek()
        if text in ("|", "||"):
            return text not in self.bars[-1:] and text in self.texts[self.place + 1 :] and not self.at_ends()
        if self.kind() in ("letter", "word"):
            return not self.at_differential()
        return text in _STARTS or text.isdigit() or text in _MATRICES | _CASES

    def at_ends(self) -> bool:
        """The bar of `F |_a^b`."""
        return self.peek() == "|" and self.peek(1) in ("_", "^") and not self.bars

    def at_differential(self) -> bool:
        follows = (
            self.kind(1) == "letter" or self.peek(1) == "{" or (self.peek(1) == "(" and self.kind() == "word")
        )
        return self.integrals > 0 and self.peek() == "d" and follows

    def differential(self) -> Tree:
        self.take()
        return self.scripted(calls=False)

    def derivative(self) -> Tree | None:
        """`\\frac{d}{dx} f`, `\\frac{\\partial^2 f}{\\partial x \\partial y}` or `\\nabla_x f`."""
        start = self.place
        if self.accept("\\nabla"):
            below, above = self.limits()
            if not below or above:
                raise self.unknown(self.tokens[start])
            body = self.term()
            return Call(self.since(start), "diff", (body, self.part(below).whole()))
        if self.accept("\\frac"):
            top, bottom = self.part(self.argument()), self.part(self.argument())
            if top.peek() == bottom.peek() in ("d", "\\partial") and bottom.kind(1) == "letter":
                mark = top.take().text
                order = spell(top.limits()[1] or []) or "1"
                variables = [self.part(piece).whole() for piece in split(bottom.tokens, mark)[1:]]
                if order in ("2", "3") and len(variables) == 1 and isinstance(variables[0], Operation):
                    variables = [variables[0].operands[0]] * int(order)
                top.integrals = 0
                tree = top.whole() if top.peek() else self.term()
                for variable in variables:
                    tree = Call(self.since(start), "diff", (tree, variable))
                return self.scripts(tree, start)
        self.place = start
        return None

    def scripted(self, calls: bool = True) -> Tree:
        start = self.place
        tree = self.atom()
        if self.texts[start] in OPENING - {"{"} or not root(tree):
            return self.scripts(tree, start)
        named = self.scripts(tree, start, powers=False)
        primes = len(re.match("'*", "".join(self.texts[self.place : self.place + 4]))[0])  # type: ignore[index]
        if calls and self._is_call(named, self.tokens[start], primes):
            assert isinstance(named, Name | Index)
            self.place += primes
            return self.scripts(self._call(named, start, primes), start)
        return self.scripts(named, start)

    def _is_call(self, head: Tree, token: Token, primes: int) -> bool:
        bracket, name, known = self.peek(primes), root(head), self.vocabulary
        if bracket not in ("(", "[", "\\{") or (
            primes and known.prime_transposes and name not in _USUAL_FUNCTIONS
        ):
            return False
        start, self.place = self.place, self.place + primes
        inside = self.enclosed()
        raised, self.place = self.peek() in ("^", "!"), start
        marks = [text for _, text in outermost(inside)]
        if (
            {",", ";", "\\cap", "\\cup", "\\neg", *RELATIONS} & {*marks}
            or marks.count("|") % 2
            or marks.count("||") == 1
        ):
            return True
        if (
            name in _ALWAYS_FUNCTIONS
            or primes
            or (token.kind == "word" and (name not in known.variables or name in "EP"))
        ):
            return True
        if name not in known.variables and (name in known.functions or name in _USUAL_FUNCTIONS):
            return bracket == "(" or name in known.functions or name in ("E", "P")
        if name in known.functions and isinstance(head, Index) and not {"+", "-"} & {*marks}:
            return True
        # Nobody puts a lone name in brackets to multiply by it.
        is_lone = (
            bool(inside)
            and bool(inside[0].kind)
            and (len(inside) == 1 or (inside[1].text == "_" and len(marks) <= 3))
        )
        if is_lone or name not in known.functions - {"p", "q"} or name in (own.text for own in inside):
            return is_lone and (not raised or name in known.functions)
        return bracket == "(" and bool(self.choose(f"whether {name} is a function", 2))

    def _call(self, head: Name | Index, start: int, primes: int) -> Tree:
        inside = self.enclosed()
        marks = list(outermost(inside))
        bars = [place for place, text in marks if text == "|"]
        double = [place for place, text in marks if text == "||"]
        cuts = [place for place, text in marks if text == ";"]
        if len(bars) % 2:
            cuts.append(next((place for place in bars if place and inside[place - 1].text != "|"), bars[0]))
        cut = min(cuts, default=len(inside))
        first, second = inside[:cut], inside[cut + 1 :]
        if len(double) == 1:
            first, second = inside[: double[0]], inside[double[0] + 1 :]
        elif len(bars) == 2 and bars[1] == bars[0] + 1:
            first, second = inside[: bars[0]], inside[bars[1] + 1 :]
        given = self._inner(second).arguments() if second else ()
        arguments = self._inner(first).arguments()
        if ":bf" in root(head) and isinstance(head, Name) and not (given or primes or arguments[1:]):
            return _vector(Apply(self.since(start), head, arguments))
        return Apply(self.since(start), head, arguments, given, primes)

    def _inner(self, tokens: list[Token]) -> Self:
        parser = self.part(tokens)
        parser.integrals = 0
        return parser

    def scripts(self, tree: Tree, start: int, powers: bool = True) -> Tree:
        """Subscripts, superscripts, primes and factorials. Without `powers`, only what is part of a name."""
        is_name = bool(root(tree)) and self.texts[start] not in OPENING - {"{"}
        while self.peek() in ("_", "^", "'", "!"):
            before = self.place
            if self.peek() in ("'", "!"):
                mark = self.take()
                if not powers and (self.peek() != "_" or mark.text == "!"):
                    self.place = before
                    break
                if mark.text == "'" and is_name and self.peek() == "_":  # f'_X(x) is f_X'(x)
                    below, _ = self.limits()
                    self._reorder(before)
                    continue
                if mark.text == "'" and is_name and not self.vocabulary.prime_transposes:
                    tree = self._indexed(tree, [Raised(mark.span, Name(mark.span, "'"))], start)
                    continue
                tree, is_name = (
                    Call(self.since(start), "factorial" if mark.text == "!" else "transpose", (tree,)),
                    False,
                )
                continue
            below, above = self.limits()
            if below is not None and not is_name:
                tree = self._restricted(tree, below, above, start)
                continue
            label = self._label(tree, above) if above and is_name else None
            indices = [*(self._subscript(below) if below else ()), *([label] if label else [])]
            if above and not label and not powers and spell(above).strip("'"):
                self.place = before
                break
            tree = self._indexed(tree, indices, start) if indices else tree
            if above and not label:
                if below and below[-1].span.end <= above[0].span.start:
                    end = tree.span.source.text.rfind("^", tree.span.start, above[0].span.start)
                    tree = replace(tree, span=tree.span._replace(end=max(end, tree.span.start + 1)))
                tree, is_name = self._raised(tree, above, start), False
        return tree

    def _reorder(self, before: int) -> None:
        moved = [*self.tokens[before + 1 : self.place], self.tokens[before]]
        self.tokens = self.tokens[:before] + moved + self.tokens[self.place :]
        self.texts, self.place = [token.text for token in self.tokens], before

    def _indexed(self, tree: Tree, indices: list[Tree], start: int) -> Tree:
        base, known = (tree.base, tree.indices) if isinstance(tree, Index) else (tree, ())
        ordered = sorted((*known, *indices), key=lambda index: isinstance(index, Raised))
        return Index(self.since(start), base, tuple(ordered))

    def _subscript(self, tokens: list[Token]) -> list[Tree]:
        if (
            all(token.kind == "letter" or token.text.isdigit() for token in tokens)
            and not spell(tokens).isdigit()
        ):
            return [self._inner([token]).whole() for token in tokens]
        try:
            return list(self._inner(tokens).arguments())
        except BayesSymError:
            return [Name(cover(tokens[0], tokens[-1]), spell(tokens))]

    def _label(self, base: Tree, tokens: list[Token]) -> Tree | None:
        """A superscript that is part of the name, as in `x^*`, `x^{(i)}` or `x^{\\text{new}}`."""
        text, span = spell(tokens), cover(tokens[0], tokens[-1])
        if tokens[0].text == "(" and not list(outermost(tokens)) and text.count("(") == 1 and "/" not in text:
            return Raised(
                span,
                self._subscript(tokens[1:-1])[0] if len(tokens) == 3 else self._inner(tokens[1:-1]).whole(),
            )
        is_word = len(tokens) == 1 and tokens[0].kind in ("word", "prose") and text not in ("T", "t", "c")
        is_block = root(base)[:1].isupper() and text in ("11", "12", "21", "22")
        is_inverse = (
            text == "-1" and self.peek() == "(" and root(base) in _INVERTED - self.vocabulary.variables
        )
        if (
            is_inverse
            or text in ("*", "+", "-", "\\dagger", "new", "old", "ML", "MAP", "MLE")
            or is_word
            or is_block
        ):
            return Raised(span, Name(span, text))
        return Raised(span, Name(span, "'")) if text == "'" and not self.vocabulary.prime_transposes else None

    def _raised(self, base: Tree, tokens: list[Token], start: int) -> Tree:
        text, span = spell(tokens).strip("{}"), self.since(start)
        upright = tokens[-1].kind == "word"
        is_power = False
        if text.removeprefix("-") == "T" and not upright and "T" in self.vocabulary.variables:
            is_power = self.choose("T", 2) == (":bf" in root(base) or self.at_factor())
        flips = ("\\top", "'", *(() if is_power else ("T", "T:bf")))
        if text in flips or (text == "t" and upright):
            return Call(span, "transpose", (base,))
        if text.removeprefix("-") in flips:
            one = Number(span, Fraction(1))
            return Call(span, "transpose", (Operation(span, "^", (base, Operation(span, "neg", (one,)))),))
        return Operation(span, "^", (base, self._inner(tokens).whole()))

    def _restricted(self, tree: Tree, below: list[Token], above: list[Token] | None, start: int) -> Tree:
        """A subscript after a bracket: `[F]_a^b`, `E[x]_q`, or `\\|x\\|_2`."""
        if isinstance(tree, Call) and tree.function == "norm" and spell(below) in ("2", "F"):
            return self._raised(tree, above, start) if above else tree
        if isinstance(tree, Apply) and root(tree.head) in ("E", "E:bb") and isinstance(tree.head, Name):
            tree = replace(tree, head=Index(tree.head.span, tree.head, self._inner(below).arguments()))
            return self._raised(tree, above, start) if above else tree
        return self.between(tree, below, above if self.texts[start] == "[" else None, start)

    def between(self, tree: Tree, below: list[Token] | None, above: list[Token] | None, start: int) -> Tree:
        if not (below and above):
            raise BayesSymError("cannot read a subscript after a bracket or a bar", self.since(start))
        ends = [self._relation(end) for end in (below, above)]
        low, high = (end.operands[-1] if isinstance(end, Relation) else end for end in ends)
        variable = ends[0].operands[0] if isinstance(ends[0], Relation) else None
        return Big(self.since(start), "between", tree, variable, low, high)

    def atom(self) -> Tree:
        start, text = self.place, self.peek()
        if text in ("0", "1") and self.peek(1) == "_":
            return Name(self.take().span, f"{text}:bf")
        if text.isdigit() or (text == "." and self.peek(1).isdigit()):
            return self._number()
        if text in OPENING:
            return self._bracket()
        token = self.take()
        if text in INCREMENTS - self.vocabulary.variables and self.kind() == "letter":
            return Name(self.since(start).to(self.tokens[self.place].span), f"{self.take().text}:{text}")
        if token.kind in ("letter", "word") or text in ("\\infty", "\\dots", "\\emptyset"):
            return Name(token.span, text)
        if text == "\\neg":
            return Operation(token.span, "not", (self.scripted(),))
        if text in ("|", "||"):
            return self._bars(text, start)
        if text == "\\frac":
            top, bottom = self.part(self.argument()), self._inner(self.argument())
            above = Number(token.span, Fraction(1)) if top.at_differential() else top.expression()
            while top.at_differential():
                self.differentials.append(top.differential())
            if top.peek():
                raise top.unknown(top.take())
            return self.quotient(above, bottom.whole(), self.since(start))
        if text == "\\binom":
            parts = tuple(self._inner(self.argument()).whole() for _ in range(2))
            return Call(self.since(start), "binomial", parts)
        if text == "\\sqrt":
            degree = self._inner(self.enclosed()).whole() if self.peek() == "[" else None
            body, span = self._inner(self.argument()).whole(), self.since(start)
            if degree is None:
                return Call(span, "sqrt", (body,))
            return Operation(span, "^", (body, self.quotient(Number(span, Fraction(1)), degree, span)))
        if text in _MATRICES:
            return self._matrix(text, start)
        if text in _CASES:
            return self._cases(text, start)
        raise self.unknown(token)

    def _number(self) -> Tree:
        start, text = self.place, ""
        while (part := "," if self.peek() + self.peek(1) + self.peek(2) == "{,}" else self.peek()) in (
            ",",
            ".",
            "%",
        ) or part.isdigit():
            self.place += 3 if self.peek() == "{" else 1
            text += part
        if not (_NUMBER.fullmatch(text) and text.isascii()) or text.startswith("0,"):
            if not re.fullmatch(r"[0-9]+,[0-9]+%?", text):
                raise BayesSymError("cannot read this number", self.since(start))
            text = text.replace(",", ".")
        return read_number(self.since(start), text.replace(",", ""))

    def _bracket(self) -> Tree:
        start, text = self.place, self.peek()
        if text == "\\{" and self.peek(1) == "\\begin:array":
            self.place += 2
            return self._cases("\\begin:array", start)
        tokens = self.enclosed()
        span = self.since(start)
        if not tokens:
            raise BayesSymError("these brackets are empty", span)
        if text == "\\langle":
            return Apply(span, Name(span, "E"), self._inner(tokens).arguments())
        if any(mark in RELATIONS or mark == "," for _, mark in outermost(tokens)) and text != "{":
            items = self._inner(tokens).arguments()
            if len(items) == 1 and text == "[":
                return Call(span, "indicator", items)
            return items[0] if len(items) == 1 else Call(span, "set" if text == "\\{" else "tuple", items)
        tree = (self.part if text == "{" else self._inner)(tokens).whole()
        return Call(span, _ROUNDING[text], (tree,)) if text in _ROUNDING else tree

    def _bars(self, bar: str, start: int) -> Tree:
        doubled = bar == "|" and "||" in "".join(self.texts[self.place + 2 :]) and self.accept("|")
        self.bars.append(bar)
        body = self.expression()
        self.bars.pop()
        if not all(self.accept(bar) for _ in range(1 + doubled)):
            raise self.unknown(self.tokens[start])
        return Call(self.since(start), "norm" if doubled or bar == "||" else "abs", (body,))

    def _table(self, text: str, start: int) -> list[list[list[Token]]]:
        """The rows of cells up to the end of an environment."""
        end = text.replace("begin", "end")
        if end not in self.texts[self.place :]:
            raise self.unknown(self.tokens[start])
        first, self.place = self.place, self.texts.index(end, self.place) + 1
        return [split(row, "&") for row in split(self.tokens[first : self.place - 1], "\\\\") if row]

    def _cases(self, text: str, start: int) -> Tree:
        """Each value, and then its condition. Words alone, in the last row, mean `otherwise`."""
        parts: list[Tree] = []
        for value, *cells in self._table(text, start):
            words = [token for cell in cells for token in cell if token.text not in ("\\quad", ".")]
            condition = [
                token._replace(text=",") if token.kind == "prose" and token.text == "and" else token
                for place, token in enumerate(words)
                if place or token.kind != "prose"
            ]
            tests = [own for own in split(condition, ",") if own and spell(own) not in ("otherwise", "else")]
            parts.append(self._inner(split(value, ",")[0]).whole())
            parts.append(Operation(self.since(start), "and", tuple(map(self._relation, tests))))
        if not parts:
            raise self.unknown(self.tokens[start])
        return Call(self.since(start), "cases", tuple(parts))

    def _matrix(self, text: str, start: int) -> Tree:
        cells = [tuple(self._inner(cell).whole() for cell in row) for row in self._table(text, start)]
        span = self.since(start)
        matrix = ListOf(span, tuple(ListOf(span, row) for row in cells))
        return Call(span, "det", (matrix,)) if text.endswith("vmatrix") else matrix
