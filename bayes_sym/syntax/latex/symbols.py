"""One token for each mathematical symbol, however it was typeset. Spacing, sizes and colours go.

A letter's text is its name and then its accents and font: `\\hat{\\boldsymbol\\mu}` is `mu:bf:hat`.
"""

import re

from bayes_sym.syntax.latex.macros import Stream, Token, spell
from bayes_sym.syntax.names import GREEK, normalise
from bayes_sym.syntax.source import BayesSymError

MAX_DEPTH = 50
"""Of brackets and commands inside each other."""


def _commands(names: str) -> set[str]:
    return {f"\\{name}" for name in names.split()}


def _synonyms(groups: dict[str, str]) -> dict[str, str]:
    return {spelling: meaning for meaning, spellings in groups.items() for spelling in spellings.split()}


_IGNORED = {" ", "~", "\\ ", "\\\n", "\\\r", "$"} | _commands(
    ", ; : ! > displaystyle textstyle scriptstyle limits nolimits nonumber notag middle big Big bigg Bigg "
    "bigl Bigl biggl Biggl bigm Bigm bigr Bigr biggr Biggr thinspace enspace space mathstrut strut "
    "allowbreak small "
    "large Large normalsize footnotesize scriptsize hfill qedhere qed blacksquare square Box displaybreak "
    "xspace protect hline mathop mathrel mathbin mathord mathopen mathclose ensuremath boxed smash mathit "
    "mathnormal mathclap mathllap mathrlap nobreak it"
)
_DROPPED = _commands("label tag phantom hphantom vphantom hspace vspace color eqref ref mspace require")
_SECOND = _commands("overset stackrel textcolor colorbox class href cssId")
_UNWRAPPED = _commands("lefteqn shoveleft shoveright MoveEqLeft")
_UPRIGHT = _commands("mathrm operatorname mathsf mathtt mathup textsc texttt textsf")
_TEXT = _commands("text textrm textnormal textit textbf textup mbox hbox emph intertext shortintertext")
_MARKS = _synonyms(
    {
        "bf": r"\mathbf \boldsymbol \bm \pmb \vec \symbf \mathbfit \bold \underline",
        "cal": r"\mathcal \mathscr \mathfrak",
        "bb": r"\mathbb \mathds \mathbbm \Bbb",
        "hat": r"\hat \widehat",
        "bar": r"\bar \overline",
        "tilde": r"\tilde \widetilde",
        "dot": r"\dot",
        "check": r"\check \breve \ddot",
    }
)
_SWITCHES = {"\\bf": "\\mathbf", "\\rm": "\\mathrm", "\\cal": "\\mathcal", "\\sf": "\\mathsf"}
_SAME = _synonyms(
    {
        "*": r"\cdot \times \ast \star \* × · ⋅ ∗ \cdotp \bullet",
        "/": r"\div ÷",
        "-": "− –",
        "'": r"\prime ′ \' ’",
        "_": r"\_",
        "%": r"\%",
        "|": r"\vert \mid \lvert \rvert ∣",
        "||": r"\| \Vert \lVert \rVert \parallel ‖ ∥",
        "\\{": r"\lbrace",
        "\\}": r"\rbrace",
        "[": r"\lbrack",
        "]": r"\rbrack",
        "\\langle": "⟨ 〈",
        "\\rangle": "⟩ 〉",
        "<": r"\lt",
        ">": r"\gt",
        "<=": r"\le \leq \leqslant \leqq ≤ ≦",
        ">=": r"\ge \geq \geqslant \geqq ≥ ≧",
        "!=": r"\ne \neq ≠",
        ":=": r"\coloneqq \triangleq \equiv \doteq \coloneq \eqqcolon \defeq ≡ ≜ ≔",
        "\\approx": r"\simeq \cong \fallingdotseq \approxeq ≈ ≃ ≒",
        "\\propto": r"\varpropto ∝",
        "\\sim": "∼",
        "\\in": "∈",
        "\\to": r"\rightarrow \longrightarrow →",
        "\\implies": r"\Rightarrow \Longrightarrow \therefore ⇒ ⟹ ∴",
        "\\iff": r"\Leftrightarrow \Longleftrightarrow \leftrightarrow ⇔ ⟺",
        "\\frac": r"\dfrac \tfrac \cfrac \nicefrac \sfrac",
        "\\binom": r"\dbinom \tbinom",
        "\\dots": r"\ldots \cdots \dotsc \dotsb \dotsm ⋯ ...",
        "\\quad": r"\qquad",
        "\\\\": r"\cr \newline",
        "\\top": r"\intercal ⊤",
        "\\sum": "∑",
        "\\prod": "∏",
        "\\int": "∫",
        "\\infty": "∞",
        "\\partial": "∂",
        "\\cap": r"\land \wedge ∩",
        "\\cup": r"\lor \vee ∪",
        "\\neg": r"\lnot ¬",
        "\\setminus": r"\backslash",
        ",": "、",
        ".": "。",
        ":": r"\colon",
    }
)
_PAIRS = {(":", "="): ":=", ("=", ":"): ":=", ("\\not", "="): "!=", ("<", "="): "<=", (">", "="): ">="}
_LETTERS = {f"\\{name}": name for name in (*GREEK, "ell")} | {f"\\var{name}": f"{name}:var" for name in GREEK}
_OPERATORS = _commands("exp log ln sin cos tan arctan tanh sinh cosh det max min arg lim Pr sup inf")
_CUSTOMARY = _commands("E Var var Cov cov P Prob tr Tr trace diag KL logit argmax argmin Normal Beta")
"""Macros that a site's settings often define, out of the checker's sight."""
_WORD = re.compile(
    r"exp|log|ln|sin|cos|tan|det|max|min|tr|Tr|Pr|Var|var|Cov|cov|KL|Bin|Gam|Dir|Poi|Exp|Ber|Cat|erf|MSE|RSS|ELBO"
    r"|(?=.*[aeiou])[A-Za-z][a-z]{3,}"
)
CONNECTIVE = re.compile(
    r"(?i)if|for|and|or|where|with|when|then|so|thus|hence|since|otherwise|else|as|by|iff"
)


def symbols(tokens: list[Token], depth: int = 0) -> list[Token]:
    if depth > MAX_DEPTH and tokens:
        raise BayesSymError(f"commands are nested more than {MAX_DEPTH} deep", tokens[0].span)
    stream = Stream(tokens)
    done: list[Token] = []
    while stream.stack:
        token = stream.stack.pop()
        for symbol in _read(token, stream, depth + 1):
            if done and (pair := _PAIRS.get((done[-1].text, symbol.text))):
                done[-1] = Token(pair, symbol.span)
            elif symbol.text == "." and spell(done[-2:]) == "..":
                done[-2:] = [Token("\\dots", symbol.span)]
            else:
                done.append(symbol)
    return done


def _read(token: Token, stream: Stream, depth: int) -> list[Token]:
    """The symbols that a token stands for, with the arguments that it takes from the stream."""
    text, span, _ = token
    if text.isalpha() and text.isascii():
        return _letters(token, stream)
    if text in _IGNORED:
        return []
    if text in _LETTERS or normalise(text) in GREEK:
        return [Token(_LETTERS.get(text) or normalise(text), span, "letter")]
    if text == "{" and (stream.stack[-1:] or [token])[0].text in ("^", "_"):  # a macro such as `{^\top}`
        stream.push(stream.until("}"))
        return []
    if text in _CUSTOMARY:
        if stream.accept("{"):
            stream.push([Token("[", span), *stream.until("}"), Token("]", span)])
        return [Token(text[1:], span, "word")]
    if text in _OPERATORS:
        return [Token(text[1:], span, "word")]
    if text in ("\\left", "\\right"):
        if stream.accept("."):
            return []
        angle, name = ("<", "\\langle") if text == "\\left" else (">", "\\rangle")
        return [Token(name, span)] if stream.accept(angle) else []
    if text in _SWITCHES:
        scope = stream.until("}")
        stream.push([Token(_SWITCHES[text], span), *_braced(scope, token), Token("}", span)])
        return []
    if text == "\\\\":
        stream.accept("*")
        if re.match(r"\[-?[\d.]+ ?[a-z]{2}\]", spell(stream.stack[:-10:-1])):
            stream.option()
    if text in ("\\begin", "\\end"):
        return [Token(f"{text}:{spell(stream.argument()).rstrip('*')}", span)]
    if text[0] == "\\" and (found := _command(token, stream, depth)) is not None:
        return found
    text = _SAME.get(text, text)
    return [Token(text, span, "prose" if text.isalpha() else "")]


def _command(token: Token, stream: Stream, depth: int) -> list[Token] | None:
    text = token.text
    if text in _DROPPED or text in _SECOND:
        stream.accept("*")
        note = spell(stream.argument())
        if text in _SECOND and re.search(r"def|Delta|triangle|!|\?|^\+?c?$", note) and "ref" not in note:
            return [Token(":=", sign.span) if sign.text == "=" else sign for sign in stream.argument()]
        if text in _SECOND:
            stream.push(_bare(stream.argument(), token))
        return []
    if text in _UNWRAPPED:
        stream.push(stream.until("}") if stream.accept("{") else [])
        return []
    if text == "\\underset":
        below, main = stream.argument(), stream.argument()
        is_operator = re.search("max|min|lim|sum|prod|sup|inf|E", spell(main))
        stream.push(
            [*main, Token("_", token.span), *_braced(below, token)] if is_operator else _bare(main, token)
        )
        return []
    if text in ("\\underbrace", "\\overbrace", "\\cancel", "\\bcancel"):
        main = stream.argument()
        if text.endswith("brace") and (stream.accept("_") or stream.accept("^")):
            stream.argument()
        stream.push(_braced(main, token))
        return []
    if text in _MARKS:
        return _marked(_MARKS[text], token, _argument(stream), depth)
    if text in _UPRIGHT or text in _TEXT:
        stream.accept("*")
        return _upright(token, _argument(stream), depth)
    return None


def _argument(stream: Stream) -> list[Token]:
    """`\\hat\\mathbf{x}` is not TeX, but MathJax takes it."""
    taken = stream.argument()
    return [*taken, *_braced(stream.argument(), taken[0])] if spell(taken) in _MARKS else taken


def _braced(tokens: list[Token], beside: Token) -> list[Token]:
    return [Token("{", beside.span), *tokens, Token("}", beside.span)]


def _bare(tokens: list[Token], beside: Token) -> list[Token]:
    """A lone sign stays a sign; anything longer is a group."""
    return (
        tokens
        if len(spell(tokens).split()) == 1 == sum(t.text != " " for t in tokens)
        else _braced(tokens, beside)
    )


def _whole(command: Token, argument: list[Token], text: str, kind: str) -> Token:
    """One token that covers a command and its argument."""
    span, last = command.span, argument[-1].span
    if last.source is span.source and last.end > span.end:
        span = span.to(last)
    for _ in range(span.text.count("{") - span.text.count("}")):
        span = span._replace(end=max(span.end, span.source.text.find("}", span.end, span.end + 5) + 1))
    return Token(text, span, kind)


def _letters(first: Token, stream: Stream) -> list[Token]:
    run = [first]
    while stream.stack and (text := stream.stack[-1].text).isalpha() and text.isascii():
        run.append(stream.stack.pop())
    if len(run) > 1 and _WORD.fullmatch(word := spell(run)):
        return [_whole(first, run, word, "prose" if CONNECTIVE.fullmatch(word) else "word")]
    return [Token(letter.text, letter.span, "letter") for letter in run]


def _marked(mark: str, command: Token, argument: list[Token], depth: int) -> list[Token]:
    inner = symbols(argument, depth)
    while len(inner) == 3 and spell(inner[::2]) == "{}":
        inner = inner[1:2]
    if len(inner) == 1 and inner[0].kind:
        is_name = inner[0].kind == "word" and len(inner[0].text) > 1 and mark in ("bf", "cal", "bb")
        name = inner[0].text if is_name else f"{inner[0].text}:{mark}"
        return [_whole(command, argument, name, "word" if is_name else "letter")]
    if spell(inner) in ("0", "1"):
        return [_whole(command, argument, f"{spell(inner)}:{mark}", "letter")]
    if mark == "bf":
        return _braced(_embolden(inner), command)
    if (
        len(inner) > 2
        and inner[0].kind == "letter"
        and (inner[1].text == "_" or mark == "hat")
        and not inner[1].kind
    ):
        return _braced([Token(f"{inner[0].text}:{mark}", inner[0].span, "letter"), *inner[1:]], command)
    return [_whole(command, argument, f"{spell(inner)}:{mark}", "letter")] if inner else []


def _embolden(tokens: list[Token]) -> list[Token]:
    stream, done = Stream(tokens), []
    while stream.stack:
        token = stream.stack.pop()
        done.append(token._replace(text=f"{token.text}:bf") if token.kind == "letter" else token)
        if token.text in ("_", "^"):
            done += _braced(stream.argument(), token)
    return done


def _upright(command: Token, argument: list[Token], depth: int) -> list[Token]:
    text = re.sub(r"\\[,;:! ]|[{}~]", "" if command.text in _UPRIGHT else " ", spell(argument)).replace(
        "\\_", "_"
    )
    if command.text in _UPRIGHT and not re.fullmatch(
        r"[\w\s.-]*", text.replace("\\", " ") if "arg" in text else text
    ):
        return _braced(symbols(argument, depth), command)
    name = (
        re.sub(r"[\\\s]", "", text)
        if command.text in _UPRIGHT or "argm" in text.replace(" ", "")
        else text.strip()
    )
    if name in ("", ".", ",", ";"):
        return [Token(name, command.span)] if name else []
    if re.fullmatch(r"\d+", name):
        return symbols(argument, depth)
    is_name = (
        re.fullmatch(r"\w[\w-]*\.?", name) and not CONNECTIVE.fullmatch(name) and "inter" not in command.text
    )
    is_name = is_name and (command.text in _UPRIGHT or name == text or name.startswith("const"))
    return [_whole(command, argument, name.rstrip("."), "word" if is_name else "prose")]
