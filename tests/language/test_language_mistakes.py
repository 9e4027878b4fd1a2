"""Each mistake is refused at the right place, with its cause and its mend. `‸` marks the place."""

import pytest

from symbpinn.language import limits, load, parse
from symbpinn.model.errors import MOST_MESSAGES, SpecError

ROD = "space x in [0, 1]; time t in [0, 1]; field u; param alpha = 2\n"
ODE = "time t in [0, 1]; field y\n"
PLATE = "space x in [0, 1], y in [0, 1]; field u; region hole = x^2 + y^2 < 1\n"
CASES = {
    ROD: [
        ("u_t ‸== u", "single '='"),
        ("u_t = 2‸x", "2*x"),
        ("u_t = (1 - x)‸(1 + x)", "(...)*(...)"),
        ("u_t = ‸x(1-x)", "x*(1-x)"),
        ("u_t = ‸alphax", "alpha*x"),
        ("‸du/dt = 1", "u_t"),
        ("u_t = d^2‸u/dx^2", "u_xx"),
        ("‸∂u = 1", "u_t"),
        ("u_t = ‸alpah", "did you mean 'alpha', a param declared on line 1"),
        ("u_t = ‸u_yy", "does not spell coordinates"),
        ("u_t = ‸u''", "function of one coordinate"),
        ("u_t = ‸e^x", "exp(x)"),
        ("u_t = ‸arctan(x)", "atan(x)"),
        ("u_t = sin ‸x", "sin(x)"),
        ("u_t = sin^2‸(x)", "sin(x)^2"),
        ("u_t = ‸numpy.sin(x)", "no Python"),
        ("u_t = 1‸·5", "decimal point or a product"),
        ("u_t = 0‸,5", "decimal mark"),
        ("u_t = 2*‸(u + (1 - u)\nu = 0 on boundary", "never closed"),
        ("u_t = u‸)", "closes nothing"),
        ("u_t = u ‸+", "missing after"),
        ("u_t = u\n‸- u^3", "line above"),
        ("u_t = u ‸+\nu = 0 on boundary", "continuation or a new statement"),
        ("u_t = ‸log(x, 2)", "log(x)"),
        ("u_t = ‸max(u)", "maximum(f)"),
        ("u_t = ‸maximum(u)", "'output' only"),
        ("u_t = (‸u at x = 0)", "'output' only"),
        ("u_t + ‸2*grad(u) = 0", "is a vector"),
        ("u_t = div(‸u)", "is a scalar"),
        ("u_t = div(‸[u, u])", "one entry for each"),
        ("u_t = ‸grad(u)*grad(u)", "dot(V, W)"),
        ("u_t = ‸diff(u, alpha)", "by a coordinate"),
        ("u_t = ‸diff(u, x, t)", "whole number"),
        ("u_t = ‸delta(x^2 - 0.5)", "linear"),
        ("u_t = ‸delta(x - t)", "exactly one space coordinate"),
        ("u_t = ‸noise(x)", "cannot depend on 'x'"),
        ("u_t = ‸noise(1, 0.5)", "whole number"),
        ("u_t = ‸1 if x < 0.5 else 0", "brackets"),
        ("u_t = (‸1 if x = 0.5 else 0)", "almost nowhere"),
        ("u_t = (‸x > 0.5)", "(1 if condition else 0)"),
        ("u_t = ‸u/0", "no finite value"),
        ("u_t = ‸1e309", "float64"),
        ("u_t = ‸1e-400", "float64"),
        ("u_t = 9^‸9^9^9", "float64"),
        ("param a = 9; u_t = a^‸a^a^a", "float64"),
        ("u_t = ‸(2^(1e12*x))^(1/x)", "float64"),
        ("param j = 1; u_t = ‸2j", "2*j"),
        ("‸dn(u) = 0", "only on the boundary"),
        ("‸alpha = 3", "no field"),
        ("u(‸t, 0) = 1", "u(x, t)"),
        ("‸u(0) = 1", "takes 2 arguments"),
        ("‸u(0, t) = u(1, t)", "periodic"),
        ("‸u_x(0, t) = u", "not in a use of 'u'"),
        ("‸diff(u(0, t), x) = 0", "u_x(0)"),
        ("u = 0 at ‸x < 0.5", "coordinate = constant"),
        ("u = 0 at ‸x = 0 or t > 0.5", "every 'or' branch"),
        ("u = 0 at ‸not x = 0", "every 'or' branch"),
        ("u = 0 at ‸x = t", "coordinate = constant"),
        ("u = 0 at ‸x = 0 and x = 1", "'or'"),
        ("u = 0 at x = 0 or ‸1", "in full after each 'or'"),
        ("u = 0 at x = 0‸, 1", "x = 0 or x = 1"),
        ("u = 0 on ‸boundry", "did you mean 'boundary'"),
        ("u = 0 ‸if x = 0", "follows 'at'"),
        ("unknown k; u = 0 at ‸x = k", "known beforehand"),
        ("param ‸alpha = 1; u = 0", "already a param"),
        ("param ‸u_xt = 1; u = 0", "derivative of 'u'"),
        ("param ‸pi = 3; u = 0", "reserved"),
        ("param ‸f = sin(x); u = f", "use 'let'"),
        ("param ‸c = sqrt(-alpha); u = c", "not real"),
        ("param ‸a = b, b = a; u = a", "'a' needs 'b' needs 'a'"),
        ("let ‸f(s) = f(s); u = f(1)", "depends on itself"),
        ("let f = ‸u(0, t); u = f", "at a point"),
        ("let f(u) = ‸u_x; u = f(u)", "no suffix"),
        ("let f(s) = s*‸kapa; u = 0", "unknown name 'kapa'"),
        ("let f(s, K) = s/K; u = ‸f(u)", "f(s, K)"),
        ("let ‸sin(s) = s; u = 0", "built-in"),
        ("‸parm a = 1; u = a", "did you mean 'param'"),
        ("time ‸s in [0, 1]; u = 0", "at most one time"),
        ("field ‸v, w complex; u = 0", "or for 'v' too"),
        ("unknown ‸a, b in [0, 5]; u = 0", "or for 'a' too"),
        ("space y in [0, 1] ‸periodc; u = 0", "did you mean 'periodic'"),
        ("space y in [0, ‸x]; u = 0", "cannot depend on 'x'"),
        ("vary L in [1, 2]; param H = 2*L; space y in [0, ‸H]; u = 0", "known beforehand"),
        ("space y in [0, 1]; u(‸0, y, t) = 0", "field u(x, y, t)"),
        ("space ‸r in [0, 1] spherical; u = 0", "stands alone"),
        ("space xx in [0, 1]; u = ‸u_xx", "could be"),
        ("u = 0; output ‸m = u at x = 0", "still varies with t"),
        ("u = 0; output m = ‸argmax(u)", "exactly one coordinate"),
        ("u = 0; output m = ‸integral(maximum(u), t)", "move it out"),
        ("u = 0; output m = ‸u at x < 1", "one constant"),
        ("output m = u(0, 0); u = ‸m", "only other outputs"),
        ("u = 0; exact ‸alpha = 1", "not one"),
        ("u = 0; exact ‸u = u_x", "cannot depend on 'u'"),
        ("u = 0; set ‸pinn.widht = 3", "pinn.width"),
        ("u = 0; set tol = ‸-1", "a number from"),
        ("u = 0; set method = ‸fd", '"fd"'),
        ("u = 0; set tol = 0.1, ‸tol = 0.2", "already given"),
    ],
    ODE: [
        ("y' = y(‸1 - y)", "y*(1 - y)"),
        ("y' = y(‸t - 1)", "delays"),
        ("y(0)‸' = 1", "y'(0)"),
        ("y' = ‸laplace(y)", "space coordinate"),
        ("y' = ‸integral(y)", "integral(f, t)"),
        ("field delta; ‸delta(0) = 1", "built-in"),
        ('y\' = y; data ‸"nowhere.csv"', "no file 'nowhere.csv'"),
    ],
    PLATE: [
        ("u = 0 on ‸x^2 + y^2 = 1", "boundary(region)"),
        ("u = 0 on ‸hole", "boundary(region)"),
        ("u = 0 on boundary(‸x)", "not a region"),
        ("u = ‸hole", "1 if hole else 0"),
        ("u = 0; domain ‸x = y", "inequalities"),
        ("u = 0; domain ‸u < 1", "cannot depend on 'u'"),
        ("u = 0; unknown R; region ‸disc = x < R", "known beforehand"),
    ],
    "": [
        ("‸", "no equation"),
        ("field ‸y; y' = 1", "no coordinate"),
        ("space ‸r in [0, 1] cylindrical, θ in [0, 1]; field u; u = 0", "named like an angle"),
    ],
}


def diagnostics(text):
    with pytest.raises(SpecError) as caught:
        parse(text, source="spec.pde")
    return caught.value.diagnostics


@pytest.mark.parametrize(
    ("head", "marked", "words"), [(head, *case) for head in CASES for case in CASES[head]]
)
def test_one_mistake_gives_one_message_at_its_place(head, marked, words):
    (found,) = diagnostics(head + marked.replace("‸", ""))
    before = (head + marked).partition("‸")[0].split("\n")
    assert (found.span.line, found.span.column) == (len(before), len(before[-1]) + 1)
    assert words in f"{found.cause}\n{found.mend}"


def test_the_message_shows_the_line_with_a_caret():
    (found,) = diagnostics(ROD + "u_t = alpah*u_xx")
    assert str(found).splitlines()[:3] == [
        "spec.pde:2:7: unknown name 'alpah'",
        "  u_t = alpah*u_xx",
        "        ^^^^^",
    ]


def test_several_mistakes_come_together_in_order_and_without_their_echoes():
    lines = ["u_t = 2x", "param b = c + 1", "u = b at t = 0", "u = c at x = 0", "u(1) = 0", "set toll = 1"]
    assert [found.span.line for found in diagnostics(ROD + "\n".join(lines))] == [2, 3, 6, 7]


def test_a_file_in_another_encoding_is_named_as_such(tmp_path):
    (tmp_path / "wide.pde").write_text(ROD + "u = 0", encoding="utf-16")
    with pytest.raises(SpecError, match=r"wide\.pde:1:1:(.|\n)*not UTF-8"):
        load(tmp_path / "wide.pde")


def chain(first, step, count):
    return "\n".join([first, *(step.format(new=f"f{n + 1}", old=f"f{n}") for n in range(count))]) + "\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#" * (limits.MAX_CHARACTERS + 1), "characters"),
        ("u = " + "(" * 5000 + "x" + ")" * 5000, "nested"),
        ("u = " + "x^" * 2000 + "x", "nested"),
        ("u = 0 at " + "not " * 2000 + "x = 0", "nested"),
        (chain("let f0 = x", "let {new} = sin({old})", 500) + "u = f500", "nested"),
        (chain("let f0 = x", "let {new} = sin({old}) + cos({old})", 25) + "u = f25", "parts"),
        (chain("let f0(s) = sin(s) + cos(s)", "let {new}(s) = {old}({old}(s))", 40) + "u = f40(x)", "parts"),
        (chain("let f0(s) = s", "let {new}(s) = {old}({old}(s))", 40) + "u = f40(x)", "steps"),
        ("u = diff(u, x, 1e9)", "order"),
        ("u = " + "*".join(["1e300"] * 2000), "float64"),
        ("u = 0." + "3" * 5000, "digits"),
        ("u = u" + "_" * 5000, "name is limited"),
        ("u = 0; space " + ", ".join(f"x{n} in [0, 1]" for n in range(limits.MAX_DIMENSIONS)), "coordinates"),
    ],
    ids=range(13),
)
def test_input_past_a_limit_is_refused(text, words):
    assert words in diagnostics(ROD + text)[0].cause


def test_the_number_of_messages_is_limited():
    assert len(diagnostics(ROD + "$\n" * 1000)) == MOST_MESSAGES


def test_a_sum_of_5000_terms_is_ordinary_input():
    (statement,) = parse(ROD + "u = " + " + ".join(f"x/{n}" for n in range(1, 5001))).statements
    total, _ = (statement.left - statement.residual).as_coeff_Mul()
    assert float(total) == pytest.approx(sum(1 / n for n in range(1, 5001)), rel=1e-13)


def test_200_odes_and_a_long_chain_of_params_are_ordinary_input():
    fields = "field " + ", ".join(f"y{n}" for n in range(200)) + "\n"
    equations = "".join(f"y{n}' = f1500*(y{(n + 1) % 200} - y{n}); y{n}(0) = {n}\n" for n in range(200))
    problem = parse(
        "time t in [0, 1]\n" + fields + equations + chain("param f0 = 1", "param {new} = {old} + 1", 1500)
    )
    assert (len(problem.statements), len(problem.params)) == (400, 1501)
