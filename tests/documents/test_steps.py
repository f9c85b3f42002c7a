"""Each document is a few lines of notes: display formulas between blank lines, and prose after `>`."""

import pytest

TRUE = [
    r"f = (a+b)^2 = a^2 + 2ab + b^2",
    r"S = \sum_{i=1}^n (x_i - \mu)^2 = \sum_{i=1}^n x_i^2 - 2\mu \sum_{i=1}^n x_i + n\mu^2",
    r"S = \sum_i (x_i - \bar{x})^2 = \sum_i x_i^2 - n \bar x^2" + "\n\n" + r"i = 1, \dots, n",
    r"L = \prod_{n=1}^N \theta^{x_n} (1-\theta)^{1-x_n} = \theta^{\sum_{n=1}^N x_n} (1-\theta)^{N - \sum_{n=1}^N x_n}",
    r"\ell = \ln \mathcal{N}(x|\mu,\lambda^{-1}) = \frac12 \ln\lambda - \frac12 \ln 2\pi - \frac{\lambda}{2}(x-\mu)^2",
    r"Z = \frac{\Gamma(a+1)}{\Gamma(a)} \frac{\Gamma(a+b)}{\Gamma(a+b+1)} = \frac{a}{a+b}",
    r"c = \binom{n}{k} B(k+1, n-k+1) = \frac{1}{n+1}",
    r"Z = \int_0^1 \theta^{a-1} (1-\theta)^{b-1} d\theta = B(a, b)",
    r"Z = \int_{-\infty}^{\infty} e^{-\lambda x^2/2} \, dx = \sqrt{2\pi/\lambda}",
    r"m = \int_0^\infty x \, \mathrm{Gam}(x|a,b) \, dx = \frac{a}{b}",
    r"m = \int_{-\infty}^{\infty} z^2 e^{-z^2} \,\mathrm{d}(z + \mu) = \int_{-\infty}^{\infty} z^2 e^{-z^2} dz",
    r"p(y) = \int p(y|\sigma^2) p(\sigma^2) \, d\sigma^2",
    r"Z = \int e^{-\sigma^2} d\sigma^2 = 1",
    r"g = \frac{\partial}{\partial \sigma^2} \left(-\frac{n}{2} \log \sigma^2 - \frac{s}{2\sigma^2}\right) = -\frac{n}{2\sigma^2} + \frac{s}{2\sigma^4}",
    r"m = \sum_{k=0}^\infty k \frac{\lambda^k e^{-\lambda}}{k!} = \lambda",
    r"m = \sum_{x \in \{0, 1\}} x p^x (1-p)^{1-x} = p",
    r"g = \frac{\partial}{\partial \theta} \left[ k \log\theta + (n-k) \log(1-\theta) \right] = \frac{k}{\theta} - \frac{n-k}{1-\theta}",
    r"g = \nabla_w \|y - Xw\|^2 = 2 X^\top (Xw - y)",
    r"Q = (y - X\beta)^T (y - X\beta) = y^T y - 2 \beta^T X^T y + \beta^T X^T X \beta",
    r"Q = (y - X\beta)'(y - X\beta) = y'y - 2\beta'X'y + \beta'X'X\beta",
    r"q = \mathbf{x}^\mathsf{T} \Sigma^{-1} \mathbf{x} = \mathrm{tr}(\Sigma^{-1} \mathbf{x} \mathbf{x}^\mathsf{T})",
    r"K = (\mathbf{A} + \mathbf{u}\mathbf{v}^T)^{-1} = \mathbf{A}^{-1} - \frac{\mathbf{A}^{-1}\mathbf{u}\mathbf{v}^T\mathbf{A}^{-1}}{1 + \mathbf{v}^T\mathbf{A}^{-1}\mathbf{u}}",
    r"p(\theta|y) = \frac{p(y|\theta) p(\theta)}{\int p(y|\theta) p(\theta) d\theta}",
    r"P(A \cup B) = P(A) + P(B) - P(A \cap B)",
    r"\mathrm{Var}(X) = \mathbb{E}[(X - \mathbb{E}[X])^2] = \mathbb{E}[X^2] - \mathbb{E}[X]^2",
    r"\E[\E[X|Y]] = \E\left[\sum_x x P(X = x|Y)\right] = \sum_y \sum_x x P(X = x|Y = y) P(Y = y)",
    r"\log p(x) = \mathbb{E}_{q(z)}\left[\log \frac{p(x,z)}{q(z)}\right] + \mathrm{KL}(q(z) \| p(z|x))",
    r"p(\mu|x) \propto e^{-\frac{\lambda}{2}(x-\mu)^2} \propto \exp\left(-\frac{\lambda}{2}\mu^2 + \lambda x \mu\right)",
    r"\ln p(\mu|x) = -\frac{\lambda}{2}(x-\mu)^2 + \text{const} = -\frac{\lambda}{2}\mu^2 + \lambda x\mu + \text{const.}",
    r"\hat\theta = \arg\max_\theta p(\theta|x) = \arg\max_\theta p(x|\theta) p(\theta)",
    r"r = \frac{0.99 \times 0.001}{0.99 \times 0.001 + 0.05 \times 0.999} \approx 0.019",
    r"v = \frac{\sum_{i=1}^n (x_i - \bar x)^2}{n - 1} = s_x^2",
    r"f = |x| = \begin{cases} x & \text{if } x \ge 0 \\ -x & \text{otherwise} \end{cases}",
    r"m = \int_0^1 2x^2 dx = \left. \frac{2x^3}{3} \right|_0^1 = \frac{2}{3}",
    r"P_k = (I - K H) P_{k-1} = P_{k-1} - K H P_{k-1}",
    r"E = \sum_{n=1}^N \mathbf{w}^T \boldsymbol\phi(\mathbf{x}_n) = \mathbf{w}^T \sum_{n=1}^N \boldsymbol\phi(\mathbf{x}_n)",
    r"a = \sum_{i=1}^4 u_i = 4 \bar u" "\n\n" r"b = \sum_{j=1}^2 v_j = 2 \bar v",
    r"T = x_1 + \dots + x_n = \sum_{j=1}^n x_j",
    "a_n = a + n\n\n" + r"m = \frac{a_n - 1}{b} = \frac{a + n - 1}{b}",
    r"m = \frac{a_n - 1}{b} = \frac{a + n - 1}{b}" + "\n\n> where $a_n = a + n$.",
    r"\frac{k}{\theta} - \frac{n-k}{1-\theta} = 0" + "\n\n" + r"\hat\theta = \frac{k}{n}",
]

SLIPS = [
    (r"f = (a+b)^2 = a^2 - 2ab + b^2", "change the sign of `- 2ab`"),
    (r"f = (a+b)^2 = a^2 + ab + b^2", "multiply `ab` by 2"),
    (r"r = 1 - \frac{8}{11} = \frac{3}{8}", "write 3/11"),
    (r"r = \frac{108}{193} \approx 0.5594", "0.5596"),
    (r"S = \sum_{i=1}^n (x_i - \mu)^2 = \sum_{i=1}^n x_i^2 - 2\mu \sum_{i=1}^n x_i + \mu^2", "by `n`"),
    (
        r"f = \mathcal{N}(x|\mu,\sigma^2) = \frac{1}{\sqrt{2\pi\sigma}} e^{-\frac{(x-\mu)^2}{2\sigma^2}}",
        "square",
    ),
    (r"Z = \int_0^1 \theta^{a} (1-\theta)^{b} d\theta = B(a, b + 1)", "add 1 to `a`"),
    (r"g = \frac{d}{d\lambda} (n \log\lambda - \lambda s) = \frac{n}{\lambda} + s", "change the sign"),
    (r"Q = (y - X\beta)^T (y - X\beta) = y^T y - \beta^T X^T y + \beta^T X^T X \beta", "by 2"),
    (
        r"Q = (y - X\beta)^T (y - X\beta) = y^T y - 2 \beta^T X^T y + \beta^T X^T X \beta^T",
        "drop the transpose",
    ),
    (r"M = (\mathbf{A}\mathbf{B})^T = \mathbf{A}^T \mathbf{B}^T", "swap"),
    (r"p(\theta|y) = \frac{p(y|\theta) p(y)}{p(\theta)}", ""),
    (r"P(A \cup B) = P(A) + P(B) + P(A \cap B)", "change the sign"),
    (
        r"\mathrm{Var}(X) = \mathbb{E}[(X - \mathbb{E}[X])^2] = \mathbb{E}[X^2] + \mathbb{E}[X]^2",
        "change the sign",
    ),
    (
        r"p(\mu|x) \propto e^{-\frac{\lambda}{2}(x-\mu)^2} \propto \exp(-\frac{\lambda}{2}\mu^2 + 2\lambda x \mu)",
        "2",
    ),
    (
        "a_n = a_0 + k\n\n"
        r"f = \frac{b_n^{a_n}}{\Gamma(a_0)} x^{a_n-1} e^{-b_n x} = \mathrm{Gam}(x; a_n, b_n)",
        "write `a_n` for `a_0`",
    ),
    (r"P(\bar A) = 1 + P(A)", "change the sign"),
    (r"f = a (x + y) = a x + a w", "write `y` for `w`"),
    (r"2x + 3 = 7 \implies x = 5", ""),
    (r"\frac{k}{\theta} - \frac{n-k}{1-\theta} = 0 \Rightarrow \theta = \frac{n}{k}", "upside down"),
    (
        "> **Theorem:** The mean is\n\nm = \\frac{a + k}{a + b - n}\n\n> **Proof:** We have\n\n"
        + r"m = \frac{a + k}{(a + k) + (b + n - k)} = \frac{a + k}{a + b + n}",
        "change the sign",
    ),
]

INNOCENT = [
    r"x^2 + y^2 = 1",
    r"v = \langle (X-\mu)^2 \rangle = \mathrm{E}[(X-\mathrm{E}(X))^2]",
    r"p(\theta|y) \propto p(y|\theta)p(\theta) \propto p(y|\theta)",
    r"p(\mu|y) \propto \exp(-\frac{1}{2}(\mu^2 - 2\mu y)) = \exp(-\frac12 (\mu - y)^2)",
    r"\ell(\theta) = \log\binom{n}{k} + k\log\theta \propto k\log\theta",
    r"p(\sigma^2|y) \propto \sigma^{-n-2} e^{-s/2\sigma^2}"
    "\n\n"
    r"p(\sigma|y) \propto \sigma^{-n-1} e^{-s/2\sigma^2}",
    r"s^2 = \frac{1}{n}\sum_{i=1}^n (x_i-\bar x)^2"
    "\n\n"
    r"s^2 = \frac{\sum_{i=1}^n x_i^2 - n \bar x^2}{n-1}",
    r"F = x^2 = 2x",
    r"d = |a - b| = b - a",
    r"s = \sum_{i=1}^n \mathrm{Var}(X_i) = n \mathrm{Var}(X)",
    r"p(\theta | y) \propto p(y|\theta)",
    r"P(X=1) = P(X=0)",
    r"P(A|B) = P(B|A)",
    r"p(z|y) = \int p(z|\theta, y) p(\theta|y) d\theta = \int p(z|\theta) p(\theta|y) d\theta",
    r"J = w^T S w = \lambda w^T w",
    r"J(w) = \frac{1}{n}\sum_{i=1}^n (y_i - w^T x_i)^2 + \lambda w^T w"
    "\n\n> For convenience we scale it:\n\n"
    r"J(w) = \frac{1}{2n}\sum_{i=1}^n (y_i - w^T x_i)^2 + \lambda w^T w",
    r"\sum_k \pi_k = 1",
    r"p(x, y) = p(x) p(y)",
    r"p(x_3 | x_1, x_2) = p(x_3 | x_2)",
    r"P(A \cup B) = P(A) + P(B)",
    r"\mathrm{Var}(X + Y) = \mathrm{Var}(X) + \mathrm{Var}(Y)",
    r"\mathrm{E}[XY] = \mathrm{E}[X] \, \mathrm{E}[Y]",
    r"\mathrm{Var}(X) = \mathrm{Var}(p) = p - p^2",
    r"n = n + 1",
    r"w = w - \eta \nabla_w L(w)",
    r"Q^T Q = I",
    r"AB = BA",
    r"f = \log(1 + x) \approx x",
    r"n! \approx \sqrt{2\pi n} (n/e)^n",
    "y = x^2\n\ndy = 2x \\, dx",
    "g(\\mu) = \\mu^2\n\n\\Delta g(\\mu) = 2 \\mu \\Delta \\mu",
    "X \\sim \\mathcal{U}(a, b)\n\nf_X(x) = \\frac{1}{b - a + 1}",
    "X \\sim \\mathrm{Exp}(\\beta)\n\nf_X(x) = \\frac{1}{\\beta} e^{-x/\\beta}",
    "X \\sim \\mathrm{Gamma}(k, \\theta)\n\nf_X(x) = \\frac{x^{k-1} e^{-x/\\theta}}{\\Gamma(k) \\theta^k}",
    "\\hat\\sigma^2 = \\frac{1}{n} \\sum_{i=1}^n (x_i - \\bar x)^2\n\n> or, unbiased,\n\n"
    "\\hat\\sigma^2 = \\frac{1}{n-1} \\sum_{i=1}^n (x_i - \\bar x)^2",
    "p = 0.5\n\n> In a second trial\n\np = 0.3\n\nq = 1 - p = 0.7",
    "f(x) = x\n\n> for positive $x$, and else\n\nf(x) = -x",
    "\\ell(\\theta) = k \\log\\theta + (n-k) \\log(1-\\theta)\n\n> With $n = 10$ and $k = 7$,\n\n"
    "\\ell(\\theta) = 7 \\log\\theta + 3 \\log(1-\\theta)",
    r"H = -\log \frac{1}{8} = 3",
    r"r = \frac{1}{3} = 0.33",
    r"r = \frac{2}{3} = 0.66",
    r"r = \frac{2}{3} = 0.666\ldots",
    r"r = \frac{1}{8} = 12.5\%",
    r"t = 90 \text{ min} = 1.5 \text{ h}",
    r"t = 90\,\mathrm{min} = 1.5\,\mathrm{h}",
    r"r = 7 + 8 = 3 \pmod{12}",
    r"r = \frac{3}{2} = 1\frac{1}{2}",
    r"r = a / b \cdot c = \frac{a}{bc}",
    r"f = e^x = 1 + x + O(x^2)",
    r"x = \sqrt{4} = \pm 2",
    r"L = \prod_{i=1}^n \frac{1}{\sqrt{2\pi}\sigma} e^{-\frac{(x_i-\mu)^2}{2\sigma^2}} \propto \sigma^{-n} e^{-\sum_{i=1}^n \frac{(x_i-\mu)^2}{2\sigma^2}}",
    r"E = \sum_{k=1}^K \pi_k (1 - \pi_k) = 1 - \sum_{k=1}^K \pi_k^2",
    "p + q = 1\n\nE = p^2 + 2pq + q^2 = p + q",
    "> Let $A$ be symmetric.\n\nq = x^T A^T y + x^T A y = 2 x^T A y",
    r"v = \sigma_x^2 + \sigma_y^2 = 2\sigma_x^2",
    r"v = \mathrm{Var}(X - Y) = \mathrm{Var}(X) + \mathrm{Var}(Y)",
    "e = y^T (I - H)^T (I - H) y = y^T (I - H) y\n\n> since $H$ is idempotent.",
    "x \\in \\{0, 1\\}\n\nm = x^2 (1-p) + x p = x",
]


def notes(text):
    parts = text.split("\n\n")
    return "\n\n".join(part[2:] if part.startswith("> ") else f"$$\n{part}\n$$" for part in parts) + "\n"


@pytest.mark.parametrize("text", TRUE)
def test_a_true_step_is_confirmed(check, text):
    verdicts = {claim.verdict for claim in check(notes(text))}
    assert verdicts & {"proved", "agrees"}
    assert not verdicts & {"refuted", "unchecked"}


@pytest.mark.parametrize(("text", "advice"), SLIPS)
def test_a_slip_is_refuted_and_mended(check, text, advice):
    *others, last = check(notes(text))
    assert last.verdict == "refuted"
    assert advice in (last.repair or "")
    assert all(claim.verdict != "refuted" for claim in others)


@pytest.mark.parametrize("text", INNOCENT)
def test_what_the_prose_could_justify_is_not_refuted(check, text):
    claims = check(notes(text))
    assert claims
    assert [claim for claim in claims if claim.verdict == "refuted"] == []


def test_sums_over_points_outside_a_support_confirm_nothing(check):
    claims = check(
        notes("X \\sim \\mathrm{Poi}(\\lambda)\n\n\\mathrm{Var}(X) = \\mathrm{E}(X^2) - \\mathrm{E}(X)")
    )
    assert claims[-1].verdict not in ("proved", "agrees")


def test_a_slip_is_not_carried_forward(check):
    claims = check(notes("f = (a+b)^2 \\\\\n= a^2 + ab + b^2 \\\\\n= a(a + b) + b^2"))
    assert [(claim.line, claim.verdict) for claim in claims] == [
        (2, "assumed"),
        (3, "refuted"),
        (4, "proved"),
    ]


def test_the_witness_can_be_checked_by_hand(check):
    claim = check(notes("f = (a+b)^2 = a^2 + b^2"))[-1]
    a, b = (int(value) for _, value in claim.witness)
    assert claim.values == (str((a + b) ** 2), str(a**2 + b**2))
