"""A formula as chains of relations, such as `a = b = c`, whatever rows and columns it is laid out in."""

from dataclasses import dataclass, field

from bayes_sym.syntax.latex.macros import Stream, Token

RELATIONS = {
    "=",
    ":=",
    "\\approx",
    "\\propto",
    "<",
    ">",
    "<=",
    ">=",
    "!=",
    "\\sim",
    "\\in",
    "\\notin",
    "\\to",
}
RELATIONS |= {"\\subset", "\\subseteq", "\\leftarrow", "\\gets", "\\ll", "\\gg", "\\perp", "\\mapsto"}
OPENING = {"(", "[", "{", "\\{", "\\langle", "\\lfloor", "\\lceil"}
CLOSING = {")", "]", "}", "\\}", "\\rangle", "\\rfloor", "\\rceil"}
_OPERATORS = {"+", "-", "*", "/"}
_ARROWS = {"\\implies", "\\iff"}
_BREAKS = {",", ";", ":", ".", "\\forall", "\\exists", "\\because", "\\Leftarrow"}
_COLUMNS = {"array", "alignat", "alignedat", "IEEEeqnarray"}
_LAYOUTS = {
    "equation",
    "align",
    "aligned",
    "eqnarray",
    "split",
    "gather",
    "gathered",
    "multline",
    "multlined",
}
LAYOUTS = _LAYOUTS | _COLUMNS | {"flalign", "displaymath", "math", "subequations", "dmath"}


@dataclass(eq=False)
class Chain:
    """There is one more side than there are signs. A chain that goes on from another formula starts empty."""

    row: int
    """Chains of a formula that start in one row qualify each other, as in `f(x) = 0 if x < 0`."""
    after: str = ""
    """The arrow, word or punctuation that led to it."""
    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    signs: list[Token] = field(default_factory=list)
    apart: bool = False
    """Whether a space or a column divides it from what follows."""

    @property
    def complete(self) -> bool:
        """Whether it could end here."""
        return bool(self.sides[-1]) and self.sides[-1][-1].text not in _OPERATORS


def _rows(tokens: list[Token]) -> list[list[tuple[Token, bool]]]:
    """Each row's tokens, and whether each stands outside all brackets."""
    rows: list[list[tuple[Token, bool]]] = [[]]
    stream, depth, kept = Stream(tokens), 0, 0
    while stream.stack:
        token = stream.stack.pop()
        edge, _, name = token.text.partition(":")
        if edge in ("\\begin", "\\end"):
            is_layout = (
                name in LAYOUTS and not kept and not (name == "array" and edge == "\\begin" and rows[-1])
            )
            if name in _COLUMNS and edge == "\\begin":
                stream.option()
                stream.argument()
            if is_layout:
                continue
            kept = max(0, kept + (1 if edge == "\\begin" else -1))
        elif (
            token.text == "\\\\"
            and not kept
            and not any(part.text == "\\substack" for part, _ in rows[-1][-12:] if depth)
        ):
            rows.append([])
            continue
        elif token.text in OPENING and not kept:
            # The brace of `\left\{ \begin{array} ... \right.` is never closed.
            depth += not (
                token.text == "\\{" and stream.stack and stream.stack[-1].text.startswith("\\begin")
            )
        elif not kept and token.text in RELATIONS and len(rows[-1]) == 1 and rows[-1][0][0].text == "&":
            depth = 0  # a bracket left open must not swallow the next steps
        rows[-1].append((token, depth == 0 and not kept and edge != "\\end"))
        if token.text in CLOSING and not kept:
            depth = max(0, depth - 1)
    return rows


def chains(tokens: list[Token]) -> list[Chain]:
    found: list[Chain] = []
    main: Chain | None = None
    for number, row in enumerate(_rows(tokens)):
        visible = [(token, outer) for token, outer in row if token.text not in ("&", "\\quad")]
        if not visible:
            continue
        first, outer = visible[0]
        has_relation = any(outer and token.text in RELATIONS for token, outer in visible)
        goes_on = not outer and first.text not in OPENING and not first.text.startswith("\\begin")
        if main is not None and (first.text in RELATIONS or (goes_on and main is found[-1])):
            chain = main
        elif main is not None and main is found[-1] and main.sides[-1] and not main.signs:
            chain = (
                main if has_relation and (first.text in _OPERATORS or not main.complete) else Chain(number)
            )
            chain = main if not has_relation else chain
        elif (main is not None and (not main.complete or (not has_relation and main is found[-1]))) or (
            (main is not None and first.text in ("+", "*"))
            or (main and first.text == "-" and not has_relation)
        ):
            chain = main
        else:
            chain = Chain(number)
        if chain is not main:
            found.append(chain)
        main = _read_row(row, number, chain, found)
    return [chain for chain in found if chain.signs or chain.sides[0]]


def _read_row(row: list[tuple[Token, bool]], number: int, chain: Chain, found: list[Chain]) -> Chain:
    """Add a row to the chains, and return the one that a next row would continue."""
    main, columns, started = chain, 0, False
    for place, (token, outer) in enumerate(row):
        text, side = token.text, chain.sides[-1]
        following = row[place + 1][0].text if place + 1 < len(row) else ""
        if text in ("&", "\\quad"):
            columns += text == "&"
            apart = (
                started and chain.complete and following not in RELATIONS | _OPERATORS | {"&", "\\quad", ""}
            )
            if not outer and text == "&" and _in_environment(side):
                side.append(token)
            if not (outer and apart and (text == "\\quad" or columns > 1)):
                continue
        elif outer and text in RELATIONS:
            chain.signs.append(token)
            chain.sides.append([])
            started = True
            continue
        elif (
            not outer
            or not (text in _BREAKS or text in _ARROWS or token.kind == "prose")
            or _in_number(row, place)
        ):
            # An operator is often repeated where a line breaks.
            if started or not side or text not in ("+", "*") or side[-1].text != text:
                side.append(token)
            started = True
            continue
        if chain.signs or side:
            chain.apart = text in ("&", "\\quad")
            chain = Chain(number)
            found.append(chain)
        chain.after = chain.after if chain.after in _ARROWS or text in ("&", "\\quad") else text
        main = chain if text in _ARROWS or not main.signs else main
    return main


def _in_environment(tokens: list[Token]) -> bool:
    edges = (token.text for token in reversed(tokens) if token.text.startswith(("\\begin", "\\end")))
    return next(edges, "").startswith("\\begin")


def _in_number(row: list[tuple[Token, bool]], place: int) -> bool:
    """A decimal point, or a comma that is set tight between digits."""
    if row[place][0].text not in (".", ",") or place + 1 == len(row):
        return False
    before, mark, after = row[place - 1][0], row[place][0], row[place + 1][0]
    tight = after.text.isdigit() and after.span.start <= mark.span.end
    return tight and (mark.text == "." or (before.text.isdigit() and before.span.end >= mark.span.start))
