"""The language of expr, against an evaluator in NumPy that shares nothing with it."""

import random
import shlex

import numpy as np
import pytest
import vastpix as vp
from arrays import PADDING, TYPES, assert_same, noise, stored

# From the loosest to the tightest, as in C.
LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / // %"]
PRECEDENCE = {symbol: level for level, symbols in enumerate(LEVELS, 1) for symbol in symbols.split()}
UNARY, ATOM, REACH = 11, 12, 3
ON_BITS = {"|", "^", "&", "<<", ">>"}


def is_real(values):
    return values.dtype.kind == "f"


def extreme(a, b, greatest):
    """NumPy's, but with -0 below +0."""
    chosen = np.maximum(a, b) if greatest else np.minimum(a, b)
    return np.where((a == b) & is_real(a), np.where(np.signbit(a) == greatest, b, a), chosen)


BINARY = {
    "||": np.logical_or,
    "&&": np.logical_and,
    "|": np.bitwise_or,
    "^": np.bitwise_xor,
    "&": np.bitwise_and,
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "<<": np.left_shift,
    ">>": np.right_shift,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": lambda a, b: np.floor(a / b) if is_real(a) else a // b,
    "%": np.mod,
}


class Author:
    """Makes up formulas, each with its precedence and its values. Parentheses are only where they are needed."""

    def __init__(self, seed, a, b, border):
        self.random = random.Random(seed)
        self.shape = a.shape
        self.real = np.float32 if a.dtype == "float32" else np.float64
        self.padded = {name: np.pad(array, REACH, PADDING[border]) for name, array in (("a", a), ("b", b))}
        self.names = {}

    def typed(self, values):
        values = np.broadcast_to(values, self.shape)
        return values.astype(self.real if is_real(values) else np.int64)

    def alike(self, *operands, real=False):
        return [each.astype(self.real) if real or any(map(is_real, operands)) else each for each in operands]

    def leaf(self):
        width = self.shape[1]
        y, x = np.indices(self.shape)
        name, dx, dy = self.random.choice("aab"), *(self.random.randint(-REACH, REACH) for _ in "xy")
        sample = {f"{name}[{dx},{dy}]": self.padded[name][y + REACH + dy, x + REACH + dx]}
        number = self.random.choice([0, 1, 2, 3, 8, 63, 64, 255, 40000, 2**31, 2**63 - 1, 0.5, 0.1, 2.0, 1e20])
        kinds = [sample, sample, {repr(number): number}, {"x": x, "y": y, "width": width, "0xFF": 255, **self.names}]
        return self.random.choice(list(self.random.choice(kinds).items()))

    def operand(self, depth, least, integer=False):
        text, level, values = self.formula(depth - 1)
        if integer and is_real(values):
            text, level, values = f"({text}) > 1", PRECEDENCE[">"], self.typed(values > 1)
        return (text if level >= least else f"({text})"), values

    def binary(self, depth):
        symbol = self.random.choice([*BINARY, "+", "-", "*"])
        level = PRECEDENCE[symbol]
        (left, a), (right, b) = (self.operand(depth, level + side, symbol in ON_BITS) for side in (0, 1))
        return f"{left} {symbol} {right}", level, BINARY[symbol](*self.alike(a, b, real=symbol == "/"))

    def unary(self, depth):
        symbol = self.random.choice("-!~+")
        text, a = self.operand(depth, UNARY, symbol == "~")
        return symbol + text, UNARY, {"-": np.negative, "!": np.logical_not, "~": np.invert, "+": np.copy}[symbol](a)

    def choice(self, depth):
        (test, condition), (first, a), (second, b) = (self.operand(depth, least) for least in (1, 0, 0))
        return f"{test} ? {first} : {second}", 0, np.where(condition != 0, *self.alike(a, b))

    def call(self, depth):
        def pair(a, b, greatest):
            return extreme(*self.alike(a, b), greatest)

        name, count, function = self.random.choice(
            [
                ("abs", 1, np.abs),
                ("sqrt", 1, lambda a: np.sqrt(a.astype(self.real))),
                ("floor", 1, lambda a: np.floor(a) if is_real(a) else a),
                ("round", 1, lambda a: np.rint(a) if is_real(a) else a),
                ("isnan", 1, np.isnan),
                ("min", 2, lambda a, b: pair(a, b, False)),
                ("max", 3, lambda a, b, c: pair(pair(a, b, True), c, True)),
                ("clamp", 3, lambda a, low, high: pair(pair(a, low, True), high, False)),
            ]
        )
        texts, values = zip(*(self.operand(depth, 0) for _ in range(count)), strict=True)
        return f"{name}({', '.join(texts)})", ATOM, function(*values)

    def formula(self, depth):
        if depth == 0 or self.random.random() < 0.1:
            text, values = self.leaf()
            return text, ATOM, self.typed(values)
        text, level, values = self.random.choice([self.binary] * 4 + [self.unary, self.choice, self.call])(depth)
        return text, level, self.typed(values)

    def program(self):
        first, _, self.names["t"] = self.formula(2)
        text, _, values = self.formula(self.random.randint(1, 4))
        return f"t = {first}; {text}", values


@pytest.mark.parametrize("dtype", TYPES.values())
def test_random_formulas_agree_with_numpy(vastpix, rng, dtype):
    for seed in range(150):
        a, b = noise(rng, dtype, (9, 70)), noise(rng, rng.choice(list(TYPES.values())), (9, 70))
        a[4, :8] = [0, 0, 1, 1, 2, 63, 64, 0] if a.dtype.kind != "f" else [0, -0.0, np.nan, np.inf, 2.5, -0.5, 1e-40, 1]
        border, name = list(PADDING)[seed % 4], list(TYPES)[seed % 7 % 6]
        np.save(vastpix.folder / "b.npy", b)
        with np.errstate(all="ignore"):
            text, values = Author(f"{dtype} {seed}", a, b, border).program()
            if is_real(values) and name[0] != "f":
                values = np.nan_to_num(values.astype(float))
            expected = stored(values, TYPES[name])
        actual = vastpix.filter(a, f"expr 'code={text}' other=b.npy border={border} type={name}")
        np.testing.assert_array_equal(actual, expected, text, strict=True)
        assert (np.signbit(actual) == np.signbit(expected))[actual == 0].all(), text


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("7 / 2", 3.5),
        ("-7 // 2", -4),
        ("-7 % 3", 2),
        ("7 % -3", -2),
        ("a // 0 + a % 0", 0),
        ("a / 0", np.inf),
        ("round(2.5) + round(3.5)", 6),
        ("9223372036854775807 + a", -(2.0**63)),
        ("(a << 63) // -a", -(2.0**63)),
        ("(a << 64) + (a << -1)", 0),
        ("-a >> 64", -1),
        ("0 < a < 1", 0),
        ("t = a; t = t + t; t * height;", 2),
    ],
)
def test_what_c_leaves_open_is_defined(vastpix, code, value):
    assert vastpix.filter(np.ones((1, 1), "uint8"), f"expr 'code={code}' type=f64") == value


def test_positions_are_those_of_the_whole_array(vastpix):
    y, x, _ = np.indices((700, 900, 3))
    actual = vastpix.filter(np.zeros((700, 900, 3), "uint8"), "expr code=y*width+x type=i32 --memory 300K")
    assert_same(actual, (y * 900 + x).astype("int32"))


def test_a_signal_takes_one_offset(vastpix):
    assert_same(vastpix.filter(np.array([1, 4, 9], "int16"), "expr code=a[1]-a[-1]"), np.array([3, 8, 5], "int16"))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("a + ", "* 2", "expected a number, a name or '('"),
        ("abs(a - 1", "", "expected ')'"),
        ("a ", "a", "expected an operator"),
        ("1 + ", "sqr(a)", "did you mean 'sqrt'"),
        ("a[", "x,0]", "constant, whole offset"),
        ("a[0,", "33]", "limit of 32"),
        ("a[1", "]", "second offset"),
        ("a - ", "b", "add other="),
        ("a / 2 ", "& 1", "got a real"),
        ("a ", "** 2", "no power operator"),
        ("a > 1 ? 2", "", "expected ':'"),
        ("clamp(a, 1", ")", "three values"),
        ("a * ", "1.5f", "without a suffix"),
        ("", "99999999999999999999", "does not fit 64 bits"),
        ("t = a; t", "[1,0]", "only operands, such as a and b, take offsets"),
        ("a + " * 40, "?", "expected a number"),
        ("(" * 65, "a" + ")" * 65, "limit of 64 levels"),
    ],
)
def test_an_error_points_at_its_place(vastpix, before, after, message):
    vastpix("new in.npy width=8 height=8")
    first, shown, caret = vastpix(f"run in.npy out.npy expr 'code={before}{after}'", status=2).stderr.splitlines()
    assert message in first
    assert caret.strip() == "^"
    assert shown[: len(caret) - 1].endswith(before[-20:])
    assert shown[len(caret) - 1 :].startswith(after[:20])


def test_the_limits_are_exact(vastpix):
    one = np.ones((2, 2), "uint8")
    longest = "a" + "+a" * 8191 + " "
    assert (vastpix.filter(one, f"expr {shlex.quote('code=' + longest)} type=i32") == 8192).all()
    assert "16 KiB" in vastpix(f"run input.npy out.npy expr 'code={longest} '", status=2).stderr
    assert (vastpix.filter(one, f"expr code={'(' * 64}a[32,-32]{')' * 64}") == 1).all()
    for deep in ("-" * 16000, "a[" * 8000):
        assert "64 levels" in vastpix(f"run input.npy out.npy expr code={deep}a", status=2).stderr


@pytest.mark.parametrize("dtype", TYPES.values())
def test_a_real_result_is_a_float_and_a_whole_one_keeps_the_type(vastpix, dtype):
    a = np.full((2, 3), 90, dtype)
    np.save(vastpix.folder / "b.npy", np.full((2, 3), 30, dtype))
    real = "float64" if dtype in ("int32", "float64") else "float32"
    assert_same(vastpix.filter(a, "expr code=(a-b)/(a+b) other=b.npy"), np.full((2, 3), 0.5, real))
    assert_same(vastpix.filter(a, "expr code=a//b other=b.npy"), np.full((2, 3), 3, dtype))
    assert_same(vastpix.filter(a, "expr code=a/4>b other=b.npy"), np.zeros((2, 3), dtype))
    assert_same(vastpix.filter(a, "expr code=a/4 type=u8"), np.full((2, 3), 22, "uint8"))


def spread_over_range(rng, dtype, count=1500):
    """Every exponent, and as many values of ordinary size."""
    bits = rng.integers(0, 256, count * np.dtype(dtype).itemsize, "u1").view(dtype)
    return np.concatenate([bits[np.isfinite(bits)], rng.normal(0, 30, count), rng.normal(1, 0.01, count)]).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "pow", "atan2"])
def test_functions_are_within_four_units_of_the_last_place(rng, dtype, name):
    a = spread_over_range(rng, dtype)
    if name in ("sin", "cos"):
        a = np.concatenate([a, (rng.integers(1, 2**40, 500) >> rng.integers(0, 40, 500)) * (np.pi / 2)]).astype(dtype)
    b = rng.permutation(a)
    with np.errstate(all="ignore"):
        if name == "pow":
            b[::2] = (rng.uniform(-1, 1, a.size) * np.log(np.finfo(dtype).max) / np.log(np.abs(a)))[::2]
            b[::3] = np.rint(b[::3])
        specials = np.array([0, -0.0, 1, -1, 2, 0.5, -3, np.inf, -np.inf, np.nan], dtype)
        a, b = np.append(a, specials.repeat(10)), np.append(b, np.tile(specials, 10))
        operands = (a, b)[: 1 + (name in ("pow", "atan2"))]
        exact = getattr(np, {"pow": "power", "atan2": "arctan2"}.get(name, name))(*np.longdouble(operands))
        rounded = exact.astype(dtype)
        result = vp.expr(a, f"{name}(a, b)", other=b) if len(operands) > 1 else vp.expr(a, f"{name}(a)")
        is_finite = np.isfinite(rounded)
        np.testing.assert_array_equal(result[~is_finite], rounded[~is_finite], strict=True)
        assert (np.abs(result - exact) / np.spacing(np.abs(rounded)))[is_finite].max() <= 4
        assert (np.signbit(result) == np.signbit(rounded))[is_finite].all()


def test_named_operands_and_the_result_type(vastpix, rng):
    a = rng.integers(1, 100, (5, 7), "u1")
    np.save(vastpix.folder / "gain.npy", a[::-1])
    assert vastpix.filter(a, "expr 'code=a + gain + k' gain=gain.npy k=2").tolist() == (a + a[::-1] + 2).tolist()
    assert [vp.expr(a, "a * k", k=k).dtype for k in (2, 2.0)] == ["uint8", "float32"]
    assert vp.expr(a.astype("i4"), "a / 2").dtype == "float64"
    assert vp.expr(a, "exp = a + 1; exp * 2").tolist() == (2 * a + 2).tolist()
    assert vastpix.filter(a, "median source=gain.npy").tolist() == vp.median(a[::-1]).tolist()
    (vastpix.folder / "a.csv").write_text("volts,amps\n1,4\n2,5\n")
    assert vastpix.read("a.csv", "expr code=a.volts*a.amps --column all").tolist() == [4, 10]
