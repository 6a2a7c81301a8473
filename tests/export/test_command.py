import pytest
from click.testing import CliRunner

from symbayes.cli import main

pytestmark = pytest.mark.usefixtures("without_self_check")

COIN = "p ~ Beta(1, 1)\nx ~ Binomial(n, p)\nobserve x\nfind P(p < 0.5)"


def export(*arguments, text=COIN):
    return CliRunner().invoke(main, ["export", "-", *map(str, arguments)], input=text)


@pytest.mark.parametrize(
    ("suffix", "part"), [(".py", "def posterior("), (".R", "posterior <- "), (".sql", "SELECT")]
)
def test_the_suffix_implies_the_language(tmp_path, suffix, part):
    assert export("-o", path := tmp_path / f"coin{suffix}").exit_code == 0
    assert part in path.read_text()


def test_what_is_left_out_is_told():
    done = export("--to", "sql", "--dialect", "spark", "--table", "shop.daily sales")
    assert done.exit_code == 0
    assert "`shop`.`daily sales`" in done.stdout
    assert "`probability_p` is left out" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "text", "status", "message"),
    [
        (["--to", "r", "--table", "t"], COIN, 2, "go with --to sql"),
        (["--to", "r"], COIN + "\nx = 3\nn = 2", 2, "x"),
        (["--to", "sql"], "p ~ Beta(1, 1)", 3, "needs observed values"),
        (["--to", "r"], COIN.replace("Beta(1, 1)", "Discrete(0..1 by 0.004)"), 2, "at most 200"),
        ([], COIN, 2, "Say which language"),
    ],
)
def test_a_failure_leaves_the_file_as_it_was(tmp_path, arguments, text, status, message):
    (path := tmp_path / "old.txt").write_text("old")
    done = export(*arguments, "-o", path, text=text)
    assert (done.exit_code, path.read_text()) == (status, "old")
    assert message in done.stderr
