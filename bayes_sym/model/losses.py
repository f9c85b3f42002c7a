"""What `loss` statements say: the decisions are a variable's values, or else actions with a full table."""

from collections.abc import Sequence, Set

from sympy import Expr, Symbol

from bayes_sym.algebra.nodes import Equal, Label
from bayes_sym.algebra.traversal import free
from bayes_sym.model.distributions import outcome
from bayes_sym.model.domains import Values
from bayes_sym.model.graph import Cost
from bayes_sym.model.lowering import Lowering
from bayes_sym.syntax import tree
from bayes_sym.syntax.source import BayesSymError, did_you_mean


def costs(
    losses: Sequence[tree.Loss], lowering: Lowering, values: Values, random: Set[Symbol]
) -> tuple[Cost, ...]:
    found = tuple(_cost(loss, lowering, values, random) for loss in losses)
    for variable in dict.fromkeys(cost.variable for cost in found if cost.variable is not None):
        _check_actions([cost for cost in found if cost.variable == variable], values[variable])
    return found


def _cost(loss: tree.Loss, lowering: Lowering, values: Values, random: Set[Symbol]) -> Cost:
    amount = lowering.number(loss.cost)
    if free(amount) & random:
        raise BayesSymError("a loss cannot depend on a random variable", loss.cost.span)
    if loss.decision is None or loss.truth is None:
        return Cost(None, None, None, amount, loss.span)
    test = lowering.condition(loss.truth)
    if not isinstance(test, Equal) or test.args[1] not in values.get(test.args[0], ()):
        raise BayesSymError(
            "expected a finite variable and one of its values", loss.truth.span, "write C = C2"
        )
    variable, truth = test.args
    written = loss.decision
    is_word = isinstance(written, tree.Quoted) or (
        isinstance(written, tree.Name) and written.text not in lowering.names
    )
    decision = outcome(written) if is_word else lowering.beside(variable, written)
    return Cost(decision, variable, truth, amount, loss.span)


def _check_actions(own: Sequence[Cost], classes: Sequence[Expr]) -> None:
    """Actions have no default losses, so that a misspelt class cannot pass for one."""
    strange = [cost for cost in own if cost.decision not in classes]
    if not strange:
        return
    first, actions = strange[0], {cost.decision: cost for cost in strange}
    if len(strange) < len(own) or len(actions) < 2 or not all(isinstance(name, Label) for name in actions):
        hint = did_you_mean(str(first.decision), map(str, classes)) or (
            "decide between its values, or between two or more actions that each have a loss for every value"
        )
        raise BayesSymError(f"{first.variable} has no value {first.decision}", first.span, hint)
    stated = {(cost.decision, cost.truth) for cost in own}
    for action, cost in actions.items():
        for truth in (truth for truth in classes if (action, truth) not in stated):
            where = f"{action} when {cost.variable} = {truth}"
            raise BayesSymError(
                f"nothing says what it costs to {where}", cost.span, f"add `loss decide {where}: 0`"
            )
