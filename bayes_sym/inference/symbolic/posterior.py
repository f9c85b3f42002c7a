"""From the eliminations to the answer."""

from contextlib import suppress
from dataclasses import replace

from sympy import Expr, Mul, S

from bayes_sym.algebra.deadline import deadline
from bayes_sym.algebra.logic import conjuncts
from bayes_sym.algebra.nodes import (
    Abs,
    Array,
    Cases,
    Delta,
    Element,
    Indicator,
    Integral,
    Product,
    columns,
    owner,
    rows,
)
from bayes_sym.algebra.statistics import collect, inner
from bayes_sym.algebra.terms import Term, single
from bayes_sym.algebra.tidy import formula, tidy
from bayes_sym.algebra.traversal import contains, free, is_open, size, walk
from bayes_sym.algebra.words import spell
from bayes_sym.families.family import Distribution, Tabulated
from bayes_sym.inference.integration import Divergent
from bayes_sym.inference.request import NoDensity, Request
from bayes_sym.inference.steps import Derivation
from bayes_sym.inference.symbolic import start
from bayes_sym.inference.symbolic.elimination import Elimination, as_family
from bayes_sym.inference.symbolic.explanation import Ratio, Work, explain
from bayes_sym.inference.symbolic.factors import Entangled, Factor
from bayes_sym.inference.symbolic.layout import laid_out
from bayes_sym.inference.symbolic.members import restored
from bayes_sym.inference.symbolic.network import Network, impossible
from bayes_sym.inference.symbolic.strategy import Strategy
from bayes_sym.inference.unrolling import restated
from bayes_sym.numeric.binding import worked_out
from bayes_sym.syntax.source import BayesSymError

EXISTENCE_SECONDS = 3
LONG = 30
"""A normaliser beyond this size gets a name."""


def posterior(request: Request) -> Derivation:
    network = start.network(request)
    strategy = Strategy(network)
    try:
        ratio = None if strategy.take_evidence() else _normaliser(strategy)
    except Divergent:
        hint = "use a proper prior, or give more data"
        subject = "posterior" if request.evidence else "distribution"
        raise BayesSymError(f"the {subject} is improper: it has no finite integral", hint=hint) from None
    conditioning, strategy.done = strategy.done, []
    *targets, weight = network.wanted
    if any(isinstance(target, Element) for target in targets):
        raise Entangled
    if any(step.is_confined and step.focus.variable.symbol in targets for step in conditioning):
        raise NoDensity(
            "there is no density here: the evidence confines the vector to a subspace",
            hint="ask for its moments",
        )
    probe = None if weight.is_commutative else Array("probe", rows(weight), columns(weight))
    network.wanted = targets
    unweighted = network.fork()
    scalar = weight if probe is None else inner(probe, weight)
    network.factors += _weights(scalar, network)
    try:
        strategy.integrate_out(set(targets))
        value = _product(network, targets, ratio)
        if any(map(_forgets, strategy.done)):
            network.learn(_absolutely(unweighted, scalar, S.Zero if targets else value), network.needs)
    except Divergent:
        hint = "ask for the median, or an interval"
        raise BayesSymError("this expectation does not exist: its integral diverges", hint=hint) from None
    if probe is not None:
        found = collect(value, probe, network.known)
        if found.keys() - {probe}:
            raise BayesSymError(
                "no closed form was found for this expectation", hint="ask for one entry of it"
            )
        value = tidy(found.get(probe, spell({}, probe.shape)), network.known)
    if not free(value):
        value = worked_out(value)
    work = Work(request, network, conditioning, ratio, strategy.done, value)
    derivation = Derivation(
        value, lambda: explain(work), conjuncts(*network.needs), conjuncts(*network.presumes)
    )
    return (
        restated(derivation, lambda expr: restored(expr, network.aliases)) if network.aliases else derivation
    )


def _weights(weight: Expr, network: Network) -> list[Factor]:
    """Each factor by itself, so that a mean of 0 cannot hide that another has none."""
    parts = Mul.make_args(weight) if weight != 1 else ()
    return [
        Factor(
            part,
            given=start.mentions(part, network.latents),
            proper=isinstance(part, Indicator),
            weight=part,
        )
        for part in parts
    ]


def _forgets(step: Elimination) -> bool:
    """Whether a latent variable has dropped out of a mean. It may have been hiding heavy tails."""
    others = frozenset().union(*(factor.scope for factor in step.focus.used)) - {step.focus.variable.symbol}
    return not step.total.proper and bool(others & step.focus.network.random - free(step.total.density))


def _absolutely(network: Network, weight: Expr, mean: Expr) -> list[Expr]:
    """What the weight's size needs for a finite mean. Raises `Divergent`.

    Its square is tried first, being easier; then its distance from the mean, which symmetry gives a closed form.
    """

    def needs(size: Expr) -> list[Expr] | None:
        trial = replace(network.fork(), needs=[], presumes=[], supports=[*network.supports])
        trial.factors += _weights(size, trial)
        with suppress(BayesSymError, Entangled), deadline(EXISTENCE_SECONDS):
            Strategy(trial).integrate_out(set())
            return None if any(is_open(factor.density) for factor in trial.factors) else trial.needs
        return None

    enough = None
    with suppress(Divergent):
        enough = needs(weight**2)
    exact = [] if enough == [] else needs(Abs(weight - mean))
    return (enough or []) if exact is None else exact


def _normaliser(strategy: Strategy) -> Ratio:
    """The total of all the factors. What the numerator does not need either is integrated out once, for both."""
    network = strategy.network
    informed = frozenset().union(*(factor.scope for factor in network.factors if not factor.heads))
    spare = {
        s for s in informed & network.latents.keys() if s not in network.needed and not network.descendants(s)
    }
    strategy.integrate_out(network.latents.keys() - spare)
    below = Strategy(network.fork())
    below.network.drop_barren()
    factors = list(below.network.factors)
    below.integrate_out(set())
    network.learn(below.network.needs)
    total = formula(Mul(*(factor.whole for factor in below.network.factors)), network.known, network.known)
    if total == 0:
        raise impossible()
    term = single(total, network.known)
    network.learn(term.conditions, network.presumes)
    long = {
        base: power
        for base, power in term.powers.items()
        if size(base) > LONG and (base.is_Add or isinstance(base, Integral))
    }
    if long and free(normaliser := Term(powers=long).formula):
        term = term / Term(powers=long) * Term(powers={network.names.name("Z", normaliser, accent=""): S.One})
    return Ratio(factors, below.done, term.formula)


def _is_book_form(density: Expr, targets: list[Expr]) -> bool:
    """A family's density, or a mixture, a product or cases of them: it reads best as it stands."""
    if isinstance(density, (Distribution, Tabulated)):
        return owner(density.point) in targets
    if isinstance(density, Product):
        return _is_book_form(density.body, targets)
    parts = density.args[1::2] if isinstance(density, Cases) else density.args
    held = [part for part in parts if free(part).intersection(targets)]
    return (
        (density.is_Add or density.is_Mul or isinstance(density, Cases))
        and bool(held)
        and all(_is_book_form(part, targets) for part in held)
    )


def _product(network: Network, targets: list[Expr], ratio: Ratio | None) -> Expr:
    value = Mul(*(factor.whole for factor in network.factors))
    if ratio is None and all(factor.heads for factor in network.factors) and _is_book_form(value, targets):
        return value
    value = formula(value / (ratio.total if ratio else 1), network.facts(), network.known, frozenset(targets))
    if any(isinstance(part, Integral) and contains(part, Delta) for part in walk(value)):
        hint = "assume the signs of the parameters in it, or ask for the probability of an event"
        raise BayesSymError(
            "no density was found: the definition could not be solved for its variable", hint=hint
        )
    if contains(value, Delta):
        hint = "ask for the probability of an event, or for an expectation"
        raise NoDensity("there is no density here: a single value has positive probability", hint=hint)
    is_density = len(targets) == 1 and all(factor.weight == 1 for factor in network.factors)
    if is_density and not (variable := network.latents[targets[0]]).plates:
        if not variable.discrete and variable.symbol.is_commutative:
            value = laid_out(value, variable.symbol, network.known)
        return as_family(value, variable, network.facts(variable.symbol), ()) or value
    return value
