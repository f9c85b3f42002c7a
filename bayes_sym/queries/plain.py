"""`P(x = a | y = b, z = c)` on a network, read by a pattern: the parser would take longer than the answer."""

import re

from sympy import Integer

from bayes_sym.algebra.nodes import Equal, Indicator, Label
from bayes_sym.inference import infer
from bayes_sym.inference.request import Request
from bayes_sym.model.graph import Graph
from bayes_sym.queries.reading import Query
from bayes_sym.queries.result import Result
from bayes_sym.syntax.source import BayesSymError

_STATE = r' *([A-Za-z_]\w*) *= *([A-Za-z_]\w*|0|[1-9]\d{0,99}|"[ !#-~]*") *'
_STATES = re.compile(_STATE, re.ASCII)
_QUERY = re.compile(rf"[pP]\({_STATE}(?:\|{_STATE}(?:,{_STATE})*)?\)", re.ASCII)


def plain_answer(graph: Graph, text: str) -> Result | None:
    """None for any other query, and for one with a fault, which the parser can point at."""
    if graph.observed or not _QUERY.fullmatch(text):
        return None
    states = []
    for name, word in _STATES.findall(text):
        variable = graph.variables.get(graph.names.get(name))
        value = Integer(word) if word.isdigit() else Label(word.strip('"'))
        if variable is None or value not in (variable.values or ()):
            return None
        states.append(Equal(variable.symbol, value))
    asked, *evidence = states
    given = dict(state.args for state in evidence)
    if len(given) < len(evidence):
        return None
    query = Query.of(text[0], [asked], evidence)
    try:
        return Result(graph, text, query, infer(Request(graph, query, weight=Indicator(asked), given=given)))
    except BayesSymError:
        return None
