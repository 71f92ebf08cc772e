"""Parsing a term that was printed under `Set Printing All` into a `Term`.

Unlike `coq.syntax.term_parser`, it keeps patterns and return clauses, which Coq needs to read the
term again. Local definitions are inlined, and casts are dropped. Mutual fixpoints are nested.
"""

from whytac.coq.syntax.term_parser import TERM_TOKEN
from whytac.refuting.errors import UntestableError
from whytac.refuting.gallina import FALSE, TRUE
from whytac.refuting.terms import (
    Kind,
    Term,
    apply_term,
    create_name,
    create_variable,
    require_small,
    substitute_names,
)

type _Scope = dict[str, Term]

_MAX_TOKENS = 20_000
# Nesting takes space that is factorial in this.
_MAX_MUTUAL_FUNCTIONS = 4
_CASTS = {":", "<:", "<<:"}
_TERMINATORS = _CASTS | {"", ")", ",", "=>", ":=", "|", "in", "with", "end", "as", "return", "for"}
_TERMINATORS |= {"then", "else"}
_UNSUPPORTED = {"cofix", "[|", "@{"}


def parse_term(text: str, scope: _Scope | None = None) -> Term:
    """Return the term `text` with new variable names. Raise `UntestableError` if that fails.

    `scope` has the terms that its free names stand for.
    """
    tokens = TERM_TOKEN.findall(text)
    if len(tokens) > _MAX_TOKENS:
        raise UntestableError(f"it has a term of more than {_MAX_TOKENS} tokens")
    parser = _Parser(tokens)
    try:
        term = parser.parse_term(scope or {})
        parser.expect_token("")
    except IndexError, ValueError:
        cause = "it has a cofixpoint or another term that cannot be translated"
        raise UntestableError(cause) from None
    return require_small(term)


def _nest_fixpoints(name: str, functions: dict[str, Term], enclosing: dict[str, Term]) -> Term:
    """Return the function `name` of the mutual `functions`, with the others defined inside it.

    `enclosing` has the variables of those that are being defined around it.
    """
    enclosing = enclosing | {name: functions[name].children[0]}
    inner = {
        other: _nest_fixpoints(other, functions, enclosing)
        for other in functions
        if other not in enclosing
    }
    return require_small(substitute_names(functions[name], enclosing | inner))


class _Parser:
    """A recursive-descent parser of `tokens`. A `scope` maps each bound name to its term."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = ["", *reversed(tokens)]

    def _accept_token(self, token: str) -> bool:
        """Consume the next token if it is `token`, and return whether it was."""
        return self._tokens[-1] == token and self._tokens.pop() == token

    def expect_token(self, token: str) -> None:
        """Consume the next token, and raise `ValueError` unless it is `token`."""
        if not self._accept_token(token):
            raise ValueError(token)

    def parse_term(self, scope: _Scope) -> Term:
        """Parse a binding form, or an application with an optional cast."""
        if self._accept_token("forall"):
            return self._parse_abstraction("forall", ",", dict(scope))
        if self._accept_token("fun"):
            return self._parse_abstraction("fun", "=>", dict(scope))
        if self._accept_token("let"):
            return self._parse_let(scope)
        if self._accept_token("fix"):
            return self._parse_fix(dict(scope))
        if self._accept_token("if"):
            return self._parse_conditional(scope)
        atoms = [self._parse_atom(scope)]
        while self._tokens[-1] not in _TERMINATORS:
            atoms.append(self._parse_atom(scope))
        if self._tokens[-1] in _CASTS:
            self._tokens.pop()
            self.parse_term(scope)
        return apply_term(atoms[0], atoms[1:])

    def _parse_atom(self, scope: _Scope) -> Term:
        """Parse a name, a `match` or a parenthesized term, with its projections."""
        token = self._tokens.pop()
        if token in _UNSUPPORTED or token in _TERMINATORS:
            raise ValueError(token)
        if token == "(":
            atom = self.parse_term(scope)
            self.expect_token(")")
        elif token == "match":
            atom = self._parse_match(scope)
        else:
            atom = scope.get(token.removeprefix("@"), create_name(token))
        if self._accept_token("%"):
            atom = create_name(f"({atom})%{self._tokens.pop()}")
        while self._accept_token(".("):
            atom = apply_term(self.parse_term(scope), [atom])
            self.expect_token(")")
        return atom

    def _bind_name(self, name: str, scope: _Scope) -> Term:
        """Add a new variable for `name` to `scope`, and return it."""
        scope[name] = create_name(name) if name == "_" else create_variable(name)
        return scope[name]

    def _parse_binders(self, scope: _Scope) -> list[tuple[Term, Term]]:
        """Parse `x y : A` or `(x : A) (y : B)`, and add the variables to `scope`."""
        binders = []
        while self._tokens[-1] not in (",", "=>", "{", ":", ":="):
            is_parenthesized = self._accept_token("(")
            names = list(iter(self._tokens.pop, ":"))
            type_ = self.parse_term(scope)
            binders += [(self._bind_name(name, scope), type_) for name in names]
            if is_parenthesized:
                self.expect_token(")")
        return binders

    def _parse_abstraction(self, kind: Kind, separator: str, scope: _Scope) -> Term:
        """Parse the binders, the `separator` and the body of a `forall` or a `fun`."""
        binders = self._parse_binders(scope)
        self.expect_token(separator)
        body = self.parse_term(scope)
        for variable, type_ in reversed(binders):
            body = Term(kind, (variable, type_, body))
        return body

    def _parse_let(self, scope: _Scope) -> Term:
        """Parse what follows `let`, and return the body with the definition inlined."""
        if self._tokens[-1] == "fix":
            name = self._tokens[-2]
        else:
            name = self._tokens.pop()
            if self._accept_token(":"):
                self.parse_term(scope)
            self.expect_token(":=")
        value = require_small(self.parse_term(scope))
        self.expect_token("in")
        return self.parse_term(scope if name == "_" else scope | {name: value})

    def _parse_conditional(self, scope: _Scope) -> Term:
        """Parse what follows an `if` on a boolean, and return it as a `match`."""
        scrutinee, branches = self.parse_term(scope), []
        for keyword, constructor in (("then", TRUE), ("else", FALSE)):
            self.expect_token(keyword)
            pattern = Term("sequence", (create_name(constructor),))
            branches.append(Term("sequence", (pattern, self.parse_term(scope))))
        return Term("match", (scrutinee, Term("sequence"), *branches))

    def _parse_fix(self, scope: _Scope) -> Term:
        """Parse what follows `fix`."""
        functions: dict[str, Term] = {}
        while not functions or self._accept_token("with"):
            name = self._tokens[-1]
            functions[name] = self._parse_fix_body(dict(scope))
        if len(functions) == 1:
            return functions[name]
        if len(functions) > _MAX_MUTUAL_FUNCTIONS:
            raise UntestableError(f"it has more than {_MAX_MUTUAL_FUNCTIONS} mutual fixpoints")
        self.expect_token("for")
        return _nest_fixpoints(self._tokens.pop(), functions, {})

    def _parse_fix_body(self, scope: _Scope) -> Term:
        """Parse one function of a `fix`, from its name on."""
        function = self._bind_name(self._tokens.pop(), scope)
        binders = self._parse_binders(scope)
        decreasing = binders[-1][0]
        if self._accept_token("{"):
            self.expect_token("struct")
            decreasing = scope[self._tokens.pop()]
            self.expect_token("}")
        self.expect_token(":")
        result_type = self.parse_term(scope)
        self.expect_token(":=")
        parameters = (Term("sequence", binder) for binder in binders)
        return Term("fix", (function, decreasing, result_type, self.parse_term(scope), *parameters))

    def _parse_pattern(self, scope: _Scope) -> Term:
        """Parse a global applied to variables, and add those to `scope`."""
        tokens = []
        while self._tokens[-1] not in ("=>", "return", "with"):
            tokens.append(self._tokens.pop())
        head, *names = (token for token in tokens if token not in ("(", ")"))
        variables = (self._bind_name(name, scope) for name in names)
        return Term("sequence", (create_name(head), *variables))

    def _parse_match(self, scope: _Scope) -> Term:
        """Parse what follows `match`."""
        scrutinee_name, scrutinee = self._tokens[-1], self.parse_term(scope)
        clause, inner = list[Term](), dict(scope)
        if self._accept_token("as"):
            clause += [create_name("as"), self._bind_name(self._tokens.pop(), inner)]
        elif scope.get(scrutinee_name) == scrutinee:
            # The return clause rebinds a scrutinee that is a variable.
            clause += [create_name("as"), self._bind_name(scrutinee_name, inner)]
        if self._accept_token("in"):
            clause += [create_name("in"), self._parse_pattern(inner)]
        if self._accept_token("return"):
            clause += [create_name("return"), self.parse_term(inner)]
        self.expect_token("with")
        branches = []
        while not self._accept_token("end"):
            self._accept_token("|")
            inner = dict(scope)
            pattern = self._parse_pattern(inner)
            self.expect_token("=>")
            branches.append(Term("sequence", (pattern, self.parse_term(inner))))
        return Term("match", (scrutinee, Term("sequence", tuple(clause)), *branches))
