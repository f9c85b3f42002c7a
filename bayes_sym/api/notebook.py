"""The `%%bayes` cell magic, which `%load_ext bayes_sym` adds."""

import sys
from typing import Any

from bayes_sym.api.model import Model
from bayes_sym.syntax.source import BayesSymError, Source


def load_ipython_extension(shell: Any) -> None:
    def bayes(line: str, cell: str) -> None:
        """%%bayes [NAME]: derive, check and plot the model in this cell, and keep it in the variable NAME."""
        name = line.strip()
        try:
            if name and not name.isidentifier():
                raise BayesSymError(f"{name} cannot name a variable", hint="write %%bayes, or %%bayes model")
            model = Model(Source("<cell>", cell))
            if name:
                shell.user_ns[name] = model
            _show(shell, model)
        except BayesSymError as error:
            print(error, file=sys.stderr)

    shell.register_magic_function(bayes, "cell")


def _show(shell: Any, model: Model) -> None:
    answers = model.answers()
    bundle = {
        "text/plain": model.render("text", answers, abridged=True),
        "text/html": model.render("html", answers, plots=True, standalone=False, abridged=True),
    }
    shell.display_pub.publish(bundle)
    for claim in model.claims():
        shell.display_pub.publish(shell.display_formatter.format(claim)[0])
