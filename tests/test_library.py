"""symbayes as a guest in another program: threads, global state, signals and the hash seed.

What the command loads at its start, and a pipe closed before it, are tested in tests/cli.
"""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest

import symbayes as sb

PROBLEMS = [
    "p ~ Beta(a, b)\nx ~ Binomial(n, p)\nobserve x\nfind p\nfind Var(p)\nclaim E(p) = x/n",
    "mu, tau ~ NormalGamma(m, k, a, rate=b)\nx[i] ~ Normal(mu, precision=tau) for i in 1..n\n"
    "observe x\nfind mu\nfind conditionals",
    "r ~ 1/3 Gamma(2, rate=1) + 2/3 Gamma(7, rate=2)\ny ~ Poisson(r)\ny = 4\n"
    "find r\nfind median(r)\nfind evidence()",
    "mu ~ Cauchy(0, 1)\nx ~ Normal(mu, 1)\nx = 2\nfind E(mu)\nfind hdi(mu, 0.9)",
]
COMMAND = [sys.executable, "-m", "symbayes"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# Runs in a new process, so that the state is seen before symbayes is first imported.
GUEST = """
import decimal, json, logging, random, signal, sys, warnings
import mpmath, numpy, scipy.special, sympy
from sympy.core import parameters
from sympy.printing.printer import Printer

def state():
    classes = [sympy.Basic, sympy.Expr, sympy.Symbol, sympy.Add, sympy.Mul, sympy.Pow,
               sympy.Function, sympy.StrPrinter, type(mpmath.mp)]
    return {name: repr(value) for name, value in {
        "mpmath": (mpmath.mp.prec, mpmath.mp.pretty, mpmath.mp.trap_complex, mpmath.iv.prec),
        "sympy": (vars(parameters.global_parameters), Printer._global_settings,
                  sympy.assumptions.global_assumptions),
        "classes": [sorted(vars(each)) for each in classes],
        "numpy": (numpy.geterr(), numpy.get_printoptions(), scipy.special.geterr()),
        "numpy.random": numpy.random.get_state()[1].tolist() + [numpy.random.get_state()[2]],
        "random": random.getstate(),
        "decimal": decimal.getcontext(),
        "signals": [signal.getsignal(each) for each in sorted(signal.valid_signals())],
        "limits": (sys.getrecursionlimit(), sys.get_int_max_str_digits()),
        "logging": (logging.root.level, logging.root.handlers),
    }.items()}

def refuse(*arguments):
    raise SystemExit("a signal was used")

signal.signal = signal.alarm = signal.setitimer = refuse
before = state()
warnings.simplefilter("error")
import symbayes
from symbayes.render.json_lines import answers_json

shown = []
for text in json.load(sys.stdin):
    problem = symbayes.parse(text)
    solution = problem.derive()
    shown += [solution.text("full"), solution.latex(), answers_json(solution._solution)]
    if "claim" in text:
        shown += [verdict.message for verdict in problem.check()]
shown.append(problem.sample(40)["mu"].tolist())
changed = [name for name, value in state().items() if value != before[name]]
print(json.dumps({"shown": shown, "changed": changed}))
"""


@pytest.fixture(scope="module")
def guests():
    """What the guest program reports under each of two hash seeds."""

    def run(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        done = subprocess.run(
            [sys.executable, "-c", GUEST],
            input=json.dumps(PROBLEMS),
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return [run("1"), run("2")]


def test_no_global_state_changes_and_no_signal_is_used(guests):
    assert guests[0]["changed"] == []


def test_output_does_not_depend_on_the_hash_seed(guests):
    assert guests[0]["shown"] == guests[1]["shown"]


def solved(text):
    return sb.parse(text).derive().text("full")


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-3)
    yield
    sys.setswitchinterval(interval)


def test_threads_get_what_one_thread_gets(frequent_switches):
    precision = mpmath.mp.prec
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(solved, PROBLEMS[::2] * 3))
    assert together == [*map(solved, PROBLEMS[::2])] * 3
    assert mpmath.mp.prec == precision


def test_threads_may_share_one_problem(frequent_switches):
    questions = ["E(r)", "Var(r)", "median(r)", "P(r > 3)", "evidence()", "E(log(r))"]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(sb.parse(PROBLEMS[2]).find, questions))
    assert together == [*map(sb.parse(PROBLEMS[2]).find, questions)]


def test_the_precision_of_the_host_does_not_matter():
    with mpmath.workdps(4):
        coarse = [*map(solved, PROBLEMS[2:])]
    assert coarse == [*map(solved, PROBLEMS[2:])]


@pytest.fixture
def busy_command(tmp_path):
    """A command that has printed its first answer, and has many more to work out."""
    path = tmp_path / "coin.bayes"
    path.write_text(PROBLEMS[0])
    arguments = [*COMMAND, "derive", "--format", "json", *[path] * 2000]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test run in the background would hand on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        assert command.stdout.readline().startswith(b'{"file"')
        yield command
        command.kill()


@posix_only
def test_ctrl_c_in_the_midst_of_the_work_ends_it_quietly(busy_command):
    busy_command.send_signal(signal.SIGINT)
    _, complaints = busy_command.communicate(timeout=60)
    assert (busy_command.returncode, complaints) == (130, b"")


@posix_only
def test_a_reader_that_leaves_early_ends_it_quietly(busy_command):
    busy_command.stdout.close()
    assert (busy_command.wait(60), busy_command.stderr.read()) == (141, b"")
