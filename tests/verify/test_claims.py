from fractions import Fraction

import pytest

from bayes_sym import BayesSymError, Model

URN = """
x ~ Categorical(a: 1/2, b: 1/2)
y | x = a ~ Categorical(r: 2/3, w: 1/3)
y | x = b ~ Categorical(r: 1/4, w: 3/4)
"""
COIN = "theta ~ Beta(a, b)\nk ~ Binomial(n, theta)"
TOSSES = "theta ~ Beta(2, 2)\nk ~ Binomial(9, theta)"
MEAN = "mu ~ Normal(m, precision=l0)\nx[n] ~ Normal(mu, precision=l) for n in 1..N"
AVERAGE = MEAN + "\nlet xbar = sum(x[n] for n in 1..N) / N"
BOUND = "theta ~ Pareto(a, b)\nx[n] ~ Uniform(0, theta) for n in 1..N"
CLASSES = """
C ~ Categorical(C1: 1/2, C2: 1/2)
x | C = C1 ~ Normal(0, var=1)
x | C = C2 ~ Normal(2, var=1)
"""
SPREADS = CLASSES.replace("2, var=1", "0, var=4")
LINEAR = """
assume m: vector(D)
assume H: matrix(M, D)
x ~ MultivariateNormal(m, cov=S)
y ~ MultivariateNormal(H * x, cov=R)
"""
DIE = "pi ~ Dirichlet(alpha)\nassume alpha: vector(K)\nc ~ Multinomial(n, pi)"
GENERAL = "x ~ Any\ny | x ~ Any"
SUM = "u ~ Uniform(0, 10)\nv ~ Uniform(0, 10)\nlet s = u + v"


@pytest.mark.parametrize(
    ("model", "claim", "verdict"),
    [
        (URN, "P(x = b | y = r) = 3/11", "proved"),
        (URN, "3/11 = P(x = b | y = r)", "proved"),
        (URN, "P(x = b | y = r) ≈ 0.273", "agrees"),
        (URN, "P(x = b | y = r) ≈ 27%", "agrees"),
        (URN, "P(x = b | y = r) ≈ 0.272", "refuted"),
        (URN, "P(x = b | y = r) = 0.273", "refuted"),
        (URN, "P(x = a | y = r) > P(x = a)", "proved"),
        (URN, "P(x = a | y = r) <= 1/2", "refuted"),
        (URN, "P(x = a | y = r) != P(x = a)", "proved"),
        (URN, "p(x | y) = p(y | x) * p(x) / p(y)", "proved"),
        (URN, "p(x, y) = p(x) * p(y)", "refuted"),
        (URN, "p(x | y) ∝ p(y | x)", "proved"),
        (URN, "p(y | x) ∝ p(x | y)", "refuted"),
        (URN, "p(x | y = r) = Categorical(a: 8/11, b: 3/11)", "proved"),
        (URN, "p(x | y = r) = Categorical(a: 3/11, b: 8/11)", "refuted"),
        (URN, "not independent(x, y)", "proved"),
        (URN, "independent(x, y)", "refuted"),
        (URN, "mode(x | y = r) = a", "proved"),
        (URN, "mode(x | y = r) = b", "refuted"),
        (URN, "is_density(6 * t * (1 - t), 0 < t < 1)", "proved"),
        (URN, "is_density(t * (1 - t), 0 < t < 1)", "refuted"),
        (COIN, "p(theta | k) = Beta(a + k, b + n - k)", "proved"),
        (COIN, "p(theta | k) = Beta(theta | a + k, b + n)", "refuted"),
        (COIN, "p(theta | k) ∝ theta^(a + k - 1) * (1 - theta)^(b + n - k - 1)", "proved"),
        (COIN, "p(theta | k) ∝ theta^(a + k) * (1 - theta)^(b + n - k)", "refuted"),
        (COIN, "log(p(theta | k)) ∝ (a + k - 1) * log(theta) + (b + n - k - 1) * log(1 - theta)", "proved"),
        (COIN, "p(k) = binomial(n, k) * Beta(a + k, b + n - k) / Beta(a, b)", "proved"),
        (COIN, "p(k) = BetaBinomial(n, a, b)", "proved"),
        (COIN, "p(k) = Beta(a + k, b + n - k) / Beta(a, b)", "refuted"),
        (COIN, "E[theta | k] > 1/2", "refuted"),
        (COIN, "mle(theta | k) = k / n", "proved"),
        (TOSSES, "interval(theta | k = 7, 95%) ≈ [0.428, 0.901]", "agrees"),
        (TOSSES, "interval(theta | k = 7, 95%) ≈ [0.428, 0.902]", "refuted"),
        (TOSSES, "P(theta > 1/2 | k = 7) = 3797/4096", "proved"),
        (MEAN, "Var[mu | x] = 1 / (N * l + l0)", "proved"),
        (MEAN, "Var[mu | x] = 1 / (l + l0)", "refuted"),
        (MEAN, "limit(Var[mu | x], N, oo) = 0", "proved"),
        (BOUND, "p(theta | x) = Pareto(a + N, max(b, max(x[n] for n in 1..N)))", "proved"),
        (AVERAGE, "E[mu | x] = (l0 * m + N * l * xbar) / (N * l + l0)", "proved"),
        (AVERAGE, "E[mu | x] = (l0 * m + l * xbar) / (N * l + l0)", "refuted"),
        (AVERAGE, "p(mu | x) ∝ exp(-l0 * (mu - m)^2 / 2 - N * l * (xbar - mu)^2 / 2)", "proved"),
        (AVERAGE + "\nlet x = [1, 3]", "E[mu | x] = (l0 * m + 2 * l * xbar) / (2 * l + l0)", "proved"),
        (COIN, "E[theta | k] = (a + min(k, n)) / (a + b + n)", "proved"),
        (BOUND, "p(theta | x) = Pareto(a + N, b)", "refuted"),
        (BOUND, "p(theta | x) = Pareto(a + N, max(x[n] for n in 1..N))", "refuted"),
        (BOUND, "p(theta | x) ∝ theta^(-a - N - 2)", "refuted"),
        (CLASSES, "boundary(C | x) = 1", "proved"),
        (CLASSES, "boundary(C | x) = {1}", "proved"),
        (CLASSES, "boundary(C | x) = 0", "refuted"),
        (CLASSES, "decide(C | x = 0) = C1", "proved"),
        (CLASSES, "decide(C | x = 3) = C1", "refuted"),
        (CLASSES, "risk(C | x) = erfc(1 / sqrt(2)) / 2", "proved"),
        (CLASSES, "risk(C | x) ≈ 0.1587", "agrees"),
        (CLASSES, "P(C = C2 | x) = sigmoid(2 * x - 2)", "proved"),
        (SPREADS, "boundary(C | x) = {sqrt(8 * log(2) / 3), -sqrt(8 * log(2) / 3)}", "proved"),
        (SPREADS, "boundary(C | x) ≈ [1.36, -1.36]", "agrees"),
        (SPREADS, "boundary(C | x) = sqrt(8 * log(2) / 3)", "refuted"),
        (LINEAR, "p(y) = MultivariateNormal(H * m, cov=H * S * H^T + R)", "proved"),
        (LINEAR, "Var[x | y] = S - S * H^T * (H * S * H^T + R)^-1 * H * S", "proved"),
        (LINEAR, "Var[x | y] = (S + H^T * R^-1 * H)^-1", "refuted"),
        (DIE, "p(pi | c) = Dirichlet(alpha + c)", "proved"),
        (DIE, "p(pi | c) = Dirichlet(alpha + 2 * c)", "refuted"),
        (GENERAL, "p(x | y) = p(y | x) * p(x) / p(y)", "proved"),
        (GENERAL, "p(x | y) ∝ p(y | x) * p(x)", "proved"),
        (GENERAL, "p(x | y) = p(y | x)", "refuted"),
        (SUM, "P(s < 5) = 1/8", "proved"),
        (SUM, "p(s) = s / 100", "refuted"),
    ],
)
def test_verdict(model, claim, verdict):
    assert Model.parse(model).check(claim).verdict == verdict


def test_a_wrong_number_is_given_its_right_value():
    assert Model.parse(URN).check("P(x = b | y = r) = 3/8").right_value == "3/11"


def test_a_wrong_formula_gets_a_witness_and_a_repair():
    claim = Model.parse(COIN).check("E[theta | k] = (a + k) / (a + b - n)")
    a, b, k, n = (Fraction(dict(claim.witness)[name]) for name in "abkn")
    assert tuple(map(Fraction, claim.values)) == ((a + k) / (a + b + n), (a + k) / (a + b - n))
    assert claim.repair.startswith("change the sign of")


def test_a_chain_has_a_verdict_for_each_sign():
    claims = Model.parse(URN).claims("P(y = r) = 1/3 + 1/8 = 2/11")
    assert [claim.verdict for claim in claims] == ["proved", "refuted"]


@pytest.mark.parametrize("claim", ["P(x = a)", "P(x = a) = c", "P(x = a) = 1/0"])
def test_a_bad_claim_is_an_error(claim):
    with pytest.raises(BayesSymError):
        Model.parse(URN).check(claim)


def test_a_missing_transpose_is_offered():
    model = Model.parse(LINEAR.replace("matrix(M, D)", "matrix(D, D)"))
    assert model.check("Var[y] = H * S * H + R").repair.startswith("transpose `H`")


def test_a_rounded_decimal_after_an_equals_sign_is_explained():
    assert "≈" in Model.parse(URN).check("P(x = b | y = r) = 0.273").repair
