"""The plots show the numbers of their tables, whatever the size of the data."""

import numpy as np
import pytest
from samples import LABELS, fitted

import urnest as un
from urnest.report.figures import to_svg

SHORT = {"seed": 1, "draws": 25, "chains": 2}


def test_rootogram_hangs_the_observed_from_the_expected():
    fit = fitted("counts")
    table = fit.rootogram()
    bars = fit.plot("rootogram").axes[0].containers[0]
    assert [bar.get_height() ** 2 for bar in bars] == pytest.approx(table["observed"].tolist())
    assert [(bar.get_y() + bar.get_height()) ** 2 for bar in bars] == pytest.approx(
        table["expected"].tolist()
    )


def test_survival_plot_shows_each_arm():
    fit = fitted("paired")
    figure = fit.plot("survival")
    points = [line.get_ydata() for line in figure.axes[0].lines if line.get_marker() == "o"]
    np.testing.assert_allclose(np.concatenate(points), fit.survival_check()["observed"])
    assert f"{LABELS[1]}, Kaplan-Meier" in [text.get_text() for text in figure.legends[0].texts]


def test_item_curves_of_chosen_items():
    figure = fitted("rasch").plot("item_curves", items=LABELS[1:3])
    assert [axes.get_title("left") for axes in figure.axes] == LABELS[1:3]
    with pytest.raises(un.DataError, match="unlike 'Q9'"):
        fitted("rasch").plot("item_curves", items=["Q9"])


@pytest.mark.parametrize("items", [8, 120])
def test_rasch_plots_stay_within_a_page(items):
    steps = [
        [value - 0.5, value + 0.5] if place % 2 else value
        for place, value in enumerate(np.linspace(-1, 1, items))
    ]
    fit = un.Rasch().fit(un.Rasch().simulate(60, difficulty=steps, seed=1), partial_credit=True, **SHORT)
    for name in fit.plots():
        figure = fit.plot(name)
        assert figure.get_figheight() < 9
        assert len(to_svg(figure)) < 400_000


def test_frailties_are_plotted_for_groups_only():
    table = un.Weibull().simulate(12, group_size=4, seed=1)
    fit = un.Weibull().fit(table, time="time", group="group", **SHORT)
    assert fit.plot("frailties").axes[0].lines[-1].get_xdata().tolist() == sorted(fit.frailties()["median"])
    assert "frailties" not in fitted("weibull").plots()
