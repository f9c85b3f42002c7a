"""Lines that look like definitions but follow from earlier ones: derivatives, identities and solutions."""

import pytest

LOSS = r"R(\mathbf{b}) = \|\mathbf{A}\mathbf{b} - \mathbf{c}\|^2"
CLUSTERS = r"D = \sum_{i=1}^n \sum_{j=1}^m r_{ij} (t_i - c_j)^2"
CENTRES = r"D = \sum_{i=1}^n \sum_{j=1}^m r_{ij} \|\mathbf{t}_i - \mathbf{c}_j\|^2"
SOFTPLUS = r"s(z) = \log(1 + e^z)"
RATES = r"\sum_{i=1}^n r_{ij} \left(\frac{1}{\rho_j} - t_i\right) = 0"
SHARES = r"r_{ij} = \frac{a_{ij}}{\sum_{l=1}^m a_{il}}"
BALANCE = r"\sum_{i=1}^n w_i (t_i - c) = 0"

TRUE = [
    (r"h(t) = t^4", r"\frac{dh}{dt} = 4t^3"),
    (r"h(t) = t^4", r"\frac{d^2h}{dt^2} = 12t^2"),
    (r"h(s, t) = s t^2 + s", r"\frac{\partial h}{\partial t} = 2st"),
    (r"h(t) = e^{ct}", r"\frac{dh}{dt} = c h"),
    (r"h(s, t) = st", r"s = t^2", r"\frac{\partial h}{\partial t} = s"),
    (r"h(s, t) = st", r"s = t^2", r"\frac{dh}{dt} = 3t^2"),
    (r"h(t) = t^4", "Now instead", r"h(t) = t^5", r"\frac{dh}{dt} = 5t^4"),
    (LOSS, r"\nabla_{\mathbf{b}} R = 2\mathbf{A}^T(\mathbf{A}\mathbf{b} - \mathbf{c})"),
    (CLUSTERS, r"\frac{\partial D}{\partial c_j} = -2\sum_{i=1}^n r_{ij} (t_i - c_j)"),
    (r"D = \sum_{j=3}^m c_j^2", r"\frac{\partial D}{\partial c_j} = 2 c_j"),
    (CLUSTERS, r"\frac{\partial D}{\partial r_{ij}} = (t_i - c_j)^2"),
    (CENTRES, r"\nabla_{\mathbf{c}_j} D = 2\sum_{i=1}^n r_{ij} (\mathbf{c}_j - \mathbf{t}_i)"),
    (
        r"Z = \log \sum_{j=1}^m e^{a_j}",
        r"\frac{\partial Z}{\partial a_j} = \frac{e^{a_j}}{\sum_{l=1}^m e^{a_l}}",
    ),
    (SOFTPLUS, r"\frac{ds}{dz} = \frac{e^z}{1 + e^z}", r"v = \log(1 + e^{-z}) = s(-z)"),
    (SOFTPLUS, r"v = 2s = 2\log(1 + e^z)"),
    (SOFTPLUS, "We call it $s$, and $s > 0$.", r"v = \log(1 + e^{2z}) = s(2z)"),
    (r"u(z) = e^z + e^{-z}", r"\cosh z = u(z) / 2"),
    (RATES, r"\Rightarrow \rho_j = \frac{\sum_{i=1}^n r_{ij}}{\sum_{i=1}^n r_{ij} t_i}"),
    (r"w_i = \frac{a_i}{\sum_{l=1}^n a_l}", BALANCE, r"\Rightarrow c = \sum_{i=1}^n w_i t_i"),
]

SLIPS = [
    (r"h(t) = t^4", r"\frac{dh}{dt} = 3t^3"),
    (r"h(t) = t^4", r"\frac{dh}{dt} = 4t^2"),
    (r"h(t) = \cos t + c", r"\frac{dh}{dt} = \sin t"),
    (r"h(s, t) = s t^3 + r", r"\frac{\partial h}{\partial t} = 2st^2"),
    (LOSS, r"\nabla_{\mathbf{b}} R = 2\mathbf{A}^T(\mathbf{A}\mathbf{b} + \mathbf{c})"),
    (CLUSTERS, r"\frac{\partial D}{\partial c_j} = 2\sum_{i=1}^n r_{ij} (t_i - c_j)"),
    (r"u(z) = e^z + e^{-z}", r"\cosh z = u(2z) / 2"),
    (RATES, r"\Rightarrow \rho_j = \frac{\sum_{i=1}^n r_{ij} t_i}{\sum_{i=1}^n r_{ij}}"),
    (SHARES, RATES, r"\Rightarrow \rho_j = \frac{n}{\sum_{i=1}^n r_{ij} t_i}"),
    (
        r"p(u) = c e^{-cu}",
        "# Conditional entropy",
        r"H = -\sum_{u,v} p(u,v) \log\frac{p(u,v)}{p(u)}"
        r" = -\sum_{u,v} p(u,v) \log p(u,v) - \sum_u p(u) \log p(u)",
    ),
]

INNOCENT = [
    (r"h(t) = n \log t - c t", r"\frac{dh}{dt} = n - c t = 0"),
    (r"h(t) = n \log t - c t", "Its negative has the slope", r"\frac{dh}{dt} = c - n / t"),
    (
        r"h(\mathbf{W}) = \log\det \mathbf{W}",
        r"\mathbf{V} = \mathbf{W}^T",
        r"\frac{\partial h}{\partial \mathbf{W}} = \mathbf{W}^{-1}",
    ),
    (LOSS, r"\nabla_{\mathbf{b}} R = \mathbf{A}^T(\mathbf{A}\mathbf{b} - \mathbf{c})"),
    (LOSS, r"\nabla_{\mathbf{b}} R = 2\mathbf{A}^T(\mathbf{c} - \mathbf{A}\mathbf{b}) = 0"),
    (CLUSTERS, r"\frac{\partial D}{\partial c_j} = \sum_{i=1}^n r_{ij} (t_i - c_j) = 0"),
    (CLUSTERS, "Up to sign,", r"\frac{\partial D}{\partial c_j} = 2\sum_{i=1}^n r_{ij} (t_i - c_j)"),
    (r"h(c) = \frac{1}{n} \sum_{i=1}^n (t_i - c)^2", r"\frac{dh}{dc} = 2\sum_{i=1}^n (c - t_i)"),
    (r"h(t) = t^4", r"\frac{dh}{dt} = 0"),
    (r"h(t) = t^4", "The tangent is parallel to the chord where", r"\frac{dh}{dt} = 4"),
    (r"h(t) = t^4", "Another curve has", r"\frac{dh}{dt} = 3t^3", r"h(t) = \frac{3}{4} t^4"),
    (r"h(t) = t^4", "# Another curve", r"\frac{dh}{dt} = 3t^3"),
    (r"h(t) = e^{ct}", "Decay, by contrast, obeys", r"\frac{dh}{dt} = -c h"),
    (r"h(t) = e^{ct}", "Decay, by contrast, obeys", r"\frac{dh(t)}{dt} = -c h(t)"),
    (r"\frac{dh}{dt} = -c h", r"h(t) = e^{-ct}", r"\frac{dh}{dt} = c h"),
    (r"h(s, t) = s^2 + t^3", "Along the curve where the two terms are equal,", r"\frac{dh}{dt} = 6t^2"),
    (r"h(s, t) = s + t^3", "Where the first is minus twice the second term,", r"\frac{dh}{dt} = -3t^2"),
    (
        r"h(s, t) = st",
        r"k(s, t) = s + t",
        r"\frac{\partial h}{\partial t} = \nu \frac{\partial k}{\partial t}",
    ),
    (r"h(t) = t^2", r"k(t) = t^3", "The slopes agree where", r"\frac{dh}{dt} = \frac{dk}{dt}"),
    (r"h(t) = t^2", r"k(t) = -t^2 + 1", "The slopes agree where", r"\frac{dh}{dt} = \frac{dk}{dt}"),
    (r"h(t) = t^2", "The tangent meets the origin's ray where", r"\frac{dh}{dt} = t"),
    (r"u(z) = 2\sin z", "The graphs meet where", r"\sin z = u(z)"),
    (r"u(z) = \sin z \cos z", "We solve", r"\sin z = 2 u(z)"),
    (r"u(z) = \sin z \cos z", "Cerchiamo i punti in cui", r"\sin z = 2 u(z)"),
    (r"u(z) = e^z + e^{-z}", "We solve", r"\cosh z = u(z) - 3"),
    ("The weights add up to one.", BALANCE, r"\Rightarrow c = \sum_{i=1}^n w_i t_i"),
    ("The weights average one.", BALANCE, r"\Rightarrow c = \frac{1}{n} \sum_{i=1}^n w_i t_i"),
    (r"w_i = a_i / Z", "with a normaliser.", BALANCE, r"\Rightarrow c = \sum_{i=1}^n w_i t_i"),
    ("The data are centred.", r"S = \sum_{i=1}^n (t_i^2 - 2 t_i c + c^2) = \sum_{i=1}^n t_i^2 + n c^2"),
]


def notes(parts):
    return "\n\n".join(f"$$\n{part}\n$$" if "=" in part else part for part in parts) + "\n"


@pytest.mark.parametrize("parts", TRUE)
def test_what_follows_from_a_definition_is_confirmed(check, parts):
    claims = check(notes(parts))
    assert claims[-1].verdict in ("proved", "agrees")
    assert all(claim.verdict != "refuted" for claim in claims)


@pytest.mark.parametrize("parts", SLIPS)
def test_what_contradicts_a_definition_is_refuted(check, parts):
    *others, last = check(notes(parts))
    assert last.verdict == "refuted"
    assert all(claim.verdict != "refuted" for claim in others)


@pytest.mark.parametrize("parts", INNOCENT)
def test_what_may_be_meant_otherwise_is_not_refuted(check, parts):
    assert [claim for claim in check(notes(parts)) if claim.verdict == "refuted"] == []


def test_a_right_solution_is_not_blamed_for_a_wrong_derivative(check):
    derivative = r"\frac{\partial D}{\partial c_j} = -2\sum_{i=1}^n r_{ij} (t_i + c_j) = 0"
    solution = r"\Rightarrow c_j = \frac{\sum_{i=1}^n r_{ij} t_i}{\sum_{i=1}^n r_{ij}}"
    claims = check(notes([CLUSTERS, derivative, solution]))
    assert [claim.line for claim in claims if claim.verdict == "refuted"] == [6]
