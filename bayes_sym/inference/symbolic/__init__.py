"""Variables of any kind, by elimination over formulas.

`start` turns a request into a `network` of `factors`. `strategy` picks the order, and `elimination` takes one
variable out: under its `plates`, with `finite` and `gaussian` for those kinds. `members`, `summaries` and `entries`
cut plates and vectors down to what is asked. `posterior` puts the answer together, `leftovers` tries its integrals
once more, and `explanation` shows the work.
"""

from contextlib import suppress
from dataclasses import replace

from bayes_sym.algebra.deadline import SECONDS, TimedOut, deadline
from bayes_sym.algebra.traversal import is_open
from bayes_sym.inference.observing import observations, observe
from bayes_sym.inference.request import Request
from bayes_sym.inference.steps import Derivation
from bayes_sym.inference.symbolic.definedness import require_defined
from bayes_sym.inference.symbolic.factors import Entangled
from bayes_sym.inference.symbolic.leftovers import finished
from bayes_sym.inference.symbolic.posterior import posterior
from bayes_sym.inference.symbolic.start import is_scalar
from bayes_sym.inference.unrolling import unrolled
from bayes_sym.syntax.source import BayesSymError

MAX_RETRIED = 12
"""If an integral is left, plates with up to this many members in all are tried one member at a time."""
RETRY_SECONDS = 4


def infer_symbolic(request: Request) -> Derivation:
    derivation = _plated_or_unrolled(request)
    return finished(derivation, request.graph) if is_open(derivation.formula) else derivation


def _plated_or_unrolled(request: Request) -> Derivation:
    before = dict(request.names)
    try:
        general = _with_lists(request)
    except Entangled:
        general = None
    has_plates = any(variable.plates for variable in request.relevant)
    if general is not None and not (has_plates and is_open(general.formula)):
        return general
    flat = unrolled(request) if has_plates else None
    if flat is not None and (general is None or len(flat.request.graph.variables) <= MAX_RETRIED):
        # A second try that runs out of time must not cost the first answer.
        failures = (Entangled,) if general is None else (Entangled, TimedOut)
        with suppress(*failures), deadline(SECONDS if general is None else RETRY_SECONDS):
            written_out = flat.restore(_with_lists(replace(flat.request, names=before)))
            if general is None or not is_open(written_out.formula):
                request.names.clear()
                request.names.update(before)
                return written_out
    if general is None:
        raise BayesSymError(
            "no closed form was found: the members of a plate are tied together here",
            hint="give numbers for the plates' sizes and for the indices, as in `with N = 3`",
        )
    return general


def _with_lists(request: Request) -> Derivation:
    lists = {
        s: value for s, value in request.given.items() if value is not s and not is_scalar(s, value, request)
    }
    seen = observations(request.graph, (s for s, value in request.given.items() if value is s))
    require_defined(request)
    return observe(posterior(request), request.graph, seen | lists)
