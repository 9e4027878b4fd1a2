import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
import torch
import xarray
from closed_forms import HEAT, Case
from scipy.integrate import solve_ivp

import symbpinn

SAMPLE = Path(__file__).with_name("sample_result")
SPIN = "time t in [0, 1]; field ψ complex; ψ' = 1j*ψ; ψ(0) = 1"
DISC = """space x in [-1, 1], y in [-1, 1]; time t in [0, 1]; field u; domain x^2 + y^2 < 1
u_t = laplace(u); u = x + 2*y at t = 0; u = x + 2*y on boundary"""
GROWTH = """time t in [0, 2]; field y; unknown f(y)
y' = f(y); y(0) = 1; data "counts.csv" """


def test_values_broadcast_and_scalars_stay_scalars(heat_result):
    xs, ts = np.linspace(0, 1, 5)[:, None], np.array([0, 0.5, 1])
    for solved in (heat_result.fd, heat_result.pinn):
        assert solved("u", x=xs, t=ts) == pytest.approx(np.exp(-ts) * np.sin(np.pi * xs), abs=1e-4)
    assert isinstance(heat_result.fd("u_t", x=0.5, t=0.5), float)
    assert heat_result.fd("integral(u)", t=ts) == pytest.approx(2 / np.pi * np.exp(-ts), rel=1e-4)
    assert heat_result.fd("u", x=[], t=0).shape == (0,)
    with pytest.raises(symbpinn.SpecError, match="broadcast"):
        heat_result.fd("u", x=[0, 1], t=ts)


def test_the_module_is_the_network_in_the_users_units(heat_result):
    points = torch.tensor([[0.25, 0.5]], dtype=torch.float64)
    module = heat_result.pinn.module
    assert module(points).item() == pytest.approx(heat_result.pinn("u", x=0.25, t=0.5))
    residual, inner = (
        symbpinn.residual_function(heat_result.problem),
        torch.tensor(symbpinn.sample(heat_result.problem, 50)),
    )
    assert (
        residual(module, inner).abs().max()
        < 1e-2
        < residual(lambda p: module(p) + p[:, 1:], inner).abs().min()
    )


def test_the_grid_system_runs_in_scipy(heat_result):
    grid = symbpinn.discretise(heat_result.problem, points=41, order=4)
    run = solve_ivp(grid.rhs, grid.t_span, grid.z0, "BDF", jac=grid.jacobian, rtol=1e-8, atol=1e-10)
    wanted = np.sin(np.pi * grid.nodes["u"][:, 0]) / np.e
    assert len(wanted) == pytest.approx(41, abs=5) and grid.fields(1, run.y[:, -1])["u"] == pytest.approx(
        wanted, abs=1e-5
    )


def test_a_warm_start_needs_the_same_fields(heat_folder):
    assert symbpinn.solve(symbpinn.parse(HEAT.replace("pi^2", "10")), start=heat_folder).verdict == "verified"
    with pytest.raises(symbpinn.SpecError, match="same fields"):
        symbpinn.solve(symbpinn.parse(SPIN), start=heat_folder)


def test_an_unknown_function_is_saved_without_its_files_and_takes_field_values(tmp_path):
    times = np.linspace(0, 2, 21)
    problem = symbpinn.parse(GROWTH, data={"counts.csv": {"t": times, "y": np.exp(times / 2)}})
    symbpinn.solve(problem, method="fd").save(tmp_path / "fit")
    fitted = symbpinn.open(shutil.move(tmp_path / "fit", tmp_path / "moved")).fd
    assert fitted("f(y)", y=[1.5, 2]) == pytest.approx([0.75, 1], rel=1e-2)
    assert fitted("f(y)", t=1) == pytest.approx(np.exp(0.5) / 2, rel=1e-2)
    low, high = fitted.band("f(y)", y=2)
    assert low < fitted("f(y)", y=2) < high


def test_the_saved_spec_solves_again_from_the_copies_of_its_data(tmp_path):
    spec = """time t in [0, 1]; field y; y' = F; y(0) = 0; set method = "fd"
    table F(t) from "../forcing.xlsx": t = t, F = "=rate, daily" """
    result = symbpinn.solve(
        symbpinn.parse(spec, data={"../forcing.xlsx": {"t": [0, 1], "=rate, daily": [0, 2 / 3]}})
    )
    result.save(tmp_path, plots=False)
    assert symbpinn.solve(tmp_path / "spec.pde").fd("y", t=1) == result.fd("y", t=1) == pytest.approx(1 / 3)
    assert '" =rate' in (tmp_path / "data-1.csv").read_text()


def test_a_result_of_this_format_still_opens():
    """Written by make_sample_result.py. If this fails, raise `folder.FORMAT` or read the old arrays too."""
    result = symbpinn.open(SAMPLE)
    for solved in (result.fd, result.pinn):
        assert solved("u", x=0.5, t=1) == pytest.approx(1 / np.e, rel=1e-2)
        assert solved.unknowns["k"]["value"] == pytest.approx(1, rel=1e-2)
    assert result.verdict == "verified" and "verified" in result._repr_html_()


def test_xarray_has_named_coordinates(heat_result):
    dataset = heat_result.fd.to_xarray()
    assert dataset.u.dims == ("x", "t") and dataset.u.sel(x=0.5, t=1) == pytest.approx(1 / np.e, rel=1e-4)
    cut = heat_result.fd.to_xarray("u_x", "integral(u)", t=1, x=[0, 0.5])
    assert (
        cut.u_x.dims == ("x",)
        and cut["integral(u)"].dims == ()
        and symbpinn.parse(dataset.spec) == heat_result.problem
    )


def test_netcdf_and_csv_hold_complex_fields_in_any_script(tmp_path):
    solved = symbpinn.solve(symbpinn.parse(SPIN), method="fd").fd
    solved.export(tmp_path / "spin.nc", "ψ", "abs(ψ)/2")
    with xarray.open_dataset(tmp_path / "spin.nc") as dataset:
        assert dataset["im(ψ)"].values == pytest.approx(np.sin(dataset.t.values), abs=1e-3)
        assert dataset["abs(ψ) over 2"].values == pytest.approx(0.5, abs=1e-3)
    solved.export(tmp_path / "spin.csv", "ψ", "-t", t=[0, 1])
    assert list(pandas.read_csv(tmp_path / "spin.csv")) == ["t", "'-t", "re(ψ)", "im(ψ)"]


def test_exports_leave_out_what_is_outside_the_domain(tmp_path):
    case = Case(DISC)
    answers = {"fd": case.answer("x + 2*y")}
    solved = symbpinn.Result(case.problem, case.system, case.summary(**answers), answers).fd
    grid = {"x": [-1, 0, 0.5], "y": [0, 0.25], "t": [0, 1]}
    solved.export(tmp_path / "disc.csv", **grid)
    table = pandas.read_csv(tmp_path / "disc.csv")
    assert len(table) == 10 and table.u.tolist() == (table.x + 2 * table.y).tolist()

    solved.export(tmp_path / "a&b.pvd", "u", "1 if u < 0 else 0", **grid)
    parts = ElementTree.parse(tmp_path / "a&b.pvd").findall(".//DataSet")
    assert [float(part.get("timestep")) for part in parts] == [0, 1]
    header, _, payload = (tmp_path / parts[1].get("file")).read_bytes().partition(b"<AppendedData")
    assert 'Name="1 if u &lt; 0 else 0"' in header.decode()
    assert np.array([-1, 0, 0.5, np.nan, 0.5, 1]).tobytes() in payload


DECAY = "time t in [0, 1]; field y; param k = 1, seed = 2; y' = -k*y; y(0) = seed"


def test_solve_takes_params_and_every_call_takes_a_path(tmp_path):
    (spec := tmp_path / "decay.pde").write_text(DECAY)
    assert symbpinn.solve(spec, method="fd", k=3, seed=7).fd("y", t=1) == pytest.approx(
        2 * np.exp(-3), rel=1e-3
    )
    assert symbpinn.show(spec) == symbpinn.show(symbpinn.parse(DECAY))
    assert symbpinn.sample(spec, 5).shape == (5, 1)


def test_another_file_stands_in_for_the_one_in_the_spec(tmp_path):
    (other := tmp_path / "other.csv").write_text("t,y\n1,5\n")
    assert symbpinn.parse(GROWTH, data={"counts.csv": other}).data[0].sheet.columns["y"].tolist() == [5]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda _: symbpinn.load(DISC), "symbpinn.parse"),
        (lambda _: symbpinn.parse("decay.pde"), "symbpinn.load"),
        (lambda _: symbpinn.parse(DECAY, k=[1, 2]), "one finite number"),
        (lambda _: symbpinn.parse(DECAY, k=np.nan), "one finite number"),
        (lambda _: symbpinn.parse(GROWTH, data=pandas.DataFrame({"t": [1]})), "which file"),
        (lambda _: symbpinn.parse("time t in [0, 1]; field y; unknown k; y' = k", k=1), "is an unknown"),
        (lambda solved: solved(["u"], x=0, t=0), "is a string"),
        (lambda solved: solved("u", x=0, t=np.timedelta64(1, "h")), "units of the spec"),
    ],
)
def test_a_slip_in_a_call_is_explained(heat_result, call, words):
    with pytest.raises(symbpinn.SpecError, match=words):
        call(heat_result.fd)


def test_a_table_is_not_extrapolated_in_what_is_asked_of_a_solution():
    spec = """time t in [0, 1]; field y; table v(t) from "v"; y' = v; y(0) = 0
    output top = maximum(v(2*t)), area = integral(v(2*t), t)"""
    solved = symbpinn.solve(symbpinn.parse(spec, data={"v": {"t": [0, 1], "v": [0, 3]}}), method="fd").fd
    assert solved("v(2*t)", t=[0.5, 0.50001, 1]) == pytest.approx([3, np.nan, np.nan], nan_ok=True)
    assert solved.outputs == pytest.approx({"top": 3, "area": np.nan}, rel=1e-5, nan_ok=True)
