import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import symbpinn
from symbpinn.api import catalogue

QUICK = "--method", "fd", "--no-plots"
DECAY = "time t in [0, 1]; field y; param k = 1, twice = 2*k; y' = -twice*y; y(0) = 1; output end = y(1)"


def columns(text):
    header, *rows = csv.reader(io.StringIO(text))
    return dict(zip(header, np.array(rows, float).T, strict=True))


def test_solve_writes_a_result_and_prints_its_summary(command):
    done = command("solve", "heat.pde", "--method", "fd")
    assert done.status == 0 and done.out.startswith("heat: verified") and done.err == ""
    written = {path.name for path in Path("results/heat").iterdir()}
    assert written == {
        "result.npz",
        "summary.json",
        "spec.pde",
        "solution.png",
        "convergence.png",
        "report.html",
    }


def test_json_stands_alone_on_standard_output(command):
    done = command("solve", "heat.pde", *QUICK, "--tol", "1e-6", "--json", "--out", "run")
    summary = json.loads(done.out)
    assert summary == json.loads(Path("run/summary.json").read_text()) and "verified" in done.err
    assert (summary["verdict"], summary["reasons"], summary["tol"], summary["pinn"]) == (
        "verified",
        [],
        1e-6,
        None,
    )
    assert summary["fd"]["fields"]["u"]["error_estimate"] == summary["fd"]["error_estimate"] < 1e-6
    assert command("solve", "heat.pde", *QUICK, "--quiet")[1:] == ("", "")


def test_set_overrides_a_param_and_what_depends_on_it(command):
    Path("decay.pde").write_text(DECAY + "; set tol = 0.1")
    summary = json.loads(
        command("solve", "decay.pde", *QUICK, "--set", "k=1/4", "--set", "tol=1e-8", "--json").out
    )
    assert summary["tol"] == 1e-8 and summary["fd"]["outputs"]["end"] == pytest.approx(np.exp(-0.5))


def test_an_unverified_result_is_written_with_status_3(command):
    spec = (
        "space x in [0, 1]; time t in [0, 1]; field u; u_t + u_x = 0; u(x, 0) = x; u(0, t) = -t; u(1, t) = 1"
    )
    Path("outflow.pde").write_text(spec)
    done = command("solve", "outflow.pde", *QUICK)
    assert (
        done.status == 3 and "remove" in done.out and symbpinn.open("results/outflow").verdict == "unverified"
    )


def test_a_blow_up_has_status_1_and_no_result(command):
    Path("runaway.pde").write_text("time t in [0, 2]; field y; y' = y^2; y(0) = 1")
    done = command("solve", "runaway.pde")
    assert done.status == 1 and "t = " in done.err and not Path("results").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("solve nothing.pde", "nothing.pde"),
        ("solve .", "'.'"),
        ("solve heat.pde --tol small", "'tol' cannot be"),
        ("solve heat.pde --method fem", "one of both, fd, pinn"),
        ("solve heat.pde --set pinn.widht=3", "did you mean 'pinn.width'"),
        ("solve heat.pde --set tol", "NAME=VALUE"),
        ("solve heat.pde --out .", "did not write"),
        ("solve heat.pde --out heat.pde/below", "cannot write"),
        ("solve heat.pde --start .", "holds no result"),
        ("eval . u", "holds no result"),
        ("eval RESULT u --at x=1.5 --at t=0", "x runs from 0 to 1"),
        ("eval RESULT u --at x=nan --at t=0", "outside the domain"),
        ("eval RESULT u --at x=0.5", "no value is given for t"),
        ("eval RESULT u --at y=0.5", "the coordinates are x, t"),
        ("eval RESULT u --at x=0:1 --at t=0", "from:to:count"),
        ("eval RESULT u --at x=0 --at x=1", "twice"),
        ("eval RESULT u --at x=t --at t=0", "not a real number"),
        ("eval RESULT u --at x=0:1:100000 --at t=0:1:100000", "limit"),
        ("eval RESULT v --at x=0 --at t=0", "'v'"),
        ("eval RESULT u --pionts a.csv", "--pionts"),
        ("eval RESULT u --points a.csv", "a.csv"),
        ("eval RESULT u --at x=0 --at t=0 --method fem", "fd and pinn"),
        ("eval RESULT u --at x=0 --at t=0 --band", "no band"),
        ("plot RESULT left", "one number"),
        ("plot RESULT --at t=7", "outside the domain"),
        ("export RESULT u.txt", ".nc"),
        ("export RESULT heat.pde/u.nc", "cannot write"),
        ("new heat", "exists already"),
        ("new mine --from burger", "did you mean 'burgers'"),
        ("sweep heat.pde", "nothing to sweep"),
        ("sweep heat.pde --set tol=0.1,,0.2", "empty entry"),
        ("sweep heat.pde --set tol=0.1,7", "'tol' cannot be"),
        ("sweep heat.pde --set seed=1,2 --jobs 0", "--jobs"),
    ],
)
def test_a_wrong_call_gets_a_message_and_status_2(command, heat_folder, arguments, said):
    done = command(*(heat_folder if word == "RESULT" else word for word in arguments.split()))
    assert (done.status, done.out) == (2, "") and said in done.err
    assert [path.name for path in Path().iterdir()] == ["heat.pde"]


@pytest.mark.parametrize("method", ["fd", "pinn"])
def test_eval_prints_every_digit_on_a_grid(command, heat_folder, heat_result, method):
    expressions = "u", "-u_x", "max(u, 0.5)", "left"
    table = columns(
        command(
            "eval", heat_folder, *expressions, "--at", "t=0:1:3", "--at", "x=1/pi,0.5", "--method", method
        ).out
    )
    assert list(table) == ["x", "t", *expressions] and table["t"].tolist() == [0, 0.5, 1] * 2
    assert table["u"] == pytest.approx(heat_result.solved(method)("u", x=table["x"], t=table["t"]), rel=1e-14)
    assert table["-u_x"] == pytest.approx(-np.pi * np.exp(-table["t"]) * np.cos(np.pi * table["x"]), abs=1e-3)
    assert table["left"] == pytest.approx(2 / np.pi / np.e, rel=1e-4)


@pytest.mark.parametrize("text", ["t,note,x\n1,a,0.5\n0,b,0.25\n", "\ufeffX; T\r\n0,5;1\r\n0,25;0\r\n\r\n"])
def test_eval_reads_points_as_people_save_them(command, heat_folder, text):
    Path("points.csv").write_bytes(text.encode())
    table = columns(command("eval", heat_folder, "u", "--points", "points.csv").out)
    assert list(table) == ["x", "t", "u"] and table["u"] == pytest.approx([1 / np.e, 0.5**0.5], rel=1e-4)


def test_eval_prints_values_that_are_not_real_or_not_finite(command, heat_folder):
    printed = command("eval", heat_folder, "1/x", "sqrt(x - 2)", "x - 2*1j", "--at", "x=0").out
    assert printed.splitlines()[1] == "0.0,inf,nan,0.0-2.0j"


def test_eval_names_the_row_of_an_empty_cell(command, heat_folder):
    Path("points.csv").write_text("x,t\n0,0\n1,\n")
    assert "row 3" in command("eval", heat_folder, "u", "--points", "points.csv").err


def test_plot_adds_figures_that_the_next_solve_clears_away(command, heat_folder):
    shutil.copytree(heat_folder, "run")
    paths = [Path(line) for line in command("plot", "run", "u_x/2", "--at", "t=0.5").out.splitlines()]
    assert paths and all(
        path.parent == Path("run") and path.read_bytes().startswith(b"\x89PNG") for path in paths
    )
    assert command("solve", "heat.pde", *QUICK, "--out", "run").status == 0 and not paths[0].exists()


@pytest.mark.parametrize(
    ("stage", "shown"),
    [("equations", "u_xx"), ("latex", r"\pi"), ("scales", "spread"), ("stencils", "h^2"), ("torch", "def ")],
)
def test_show_prints_each_stage(command, stage, shown):
    assert shown in command("show", "heat.pde", "--stage", stage).out


def test_check_prints_a_spec_that_means_the_same(command):
    assert symbpinn.parse(command("check", "heat.pde").out) == symbpinn.load("heat.pde")


def test_new_lists_the_specs_and_copies_one_with_its_data(command):
    assert len(command("new").out.splitlines()) == len(catalogue.bundled())
    for name in ("study/first", "study/second"):
        assert command("new", name, "--from", "sir_fit").status == 0
        assert command("check", f"{name}.pde").status == 0


@pytest.mark.parametrize("name", catalogue.bundled())
def test_each_bundled_spec_has_a_title_and_passes_the_checks(command, name):
    path = catalogue.bundled()[name]
    assert path.read_text(encoding="utf-8").startswith("# ") and command("check", path).status == 0


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy"),
        ("--version", "numpy"),
        ("check heat.pde", "scipy"),
        ("solve heat.pde --method fd --no-plots", "torch matplotlib pandas"),
        ("eval RESULT u --at x=0 --at t=0 --method fd", "torch matplotlib pandas"),
    ],
)
def test_a_command_imports_only_what_it_needs(command, heat_folder, arguments, unwanted):
    words = [heat_folder if word == "RESULT" else word for word in arguments.split()]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "symbpinn", *words], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported and not imported & set(unwanted.split())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_ctrl_c_writes_the_best_so_far(command):
    """The signal arrives as the PINN is about to start, which is after the baseline's answer."""
    script = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def hook(event, data):
    if event == "import" and data[0] == "torch":
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(hook)
from symbpinn.cli import main
main(["solve", "heat.pde"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 130 and "interrupted" in done.stdout and "Traceback" not in done.stderr
    assert symbpinn.open("results/heat").fd("u", x=0.5, t=1) == pytest.approx(1 / np.e, rel=1e-3)


def test_one_option_may_hold_several_names_and_a_date_is_not_arithmetic(command):
    command("solve", "heat.pde", *QUICK)
    found = columns(command("eval", "results/heat", "u", "1/x", "--at", "x=0,0.5,t=1").out)
    assert found["u"] == pytest.approx([0, 1 / np.e], abs=1e-3)
    assert found["1/x"].tolist() == [np.inf, 2]
    refused = command("eval", "results/heat", "u", "--at", "x=0,t=1/2/2020")
    assert refused.status == 2 and "date or arithmetic" in refused.err
