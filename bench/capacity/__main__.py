"""Prints the fitted costs and the predictions, as Markdown tables."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
import uvloop

from bench.capacity import real
from bench.capacity.predict import predict
from bench.capacity.workloads import (
    COMPACTED,
    COUNTER,
    FLUSHED,
    PREDICTED,
    PREDICTED_REPLICATED,
    REPLICATED,
    TRANSACTION,
)
from ringlab.calibration.fit import NAMES, core_time, fit, quantities, solve, with_costs
from ringlab.calibration.measure import IN_FLIGHT, Timing, require_saturation
from ringlab.calibration.workloads import FITTED, CalibrationWorkload
from ringlab.model.capacity.costs import Costs

SAMPLES = Path("build/bench/capacity.json")


def fit_all(samples: dict) -> Costs:
    timings = {
        name: Timing(median(each["rate"]), median(each["alone"]), median(each["generator_busy"]))
        for name, each in samples.items()
        if name != COMPACTED.name
    }
    require_saturation(timings, IN_FLIGHT)

    def with_fitted(costs: Costs, name: str, workloads: Sequence[CalibrationWorkload], nodes: int) -> Costs:
        """Fits one more cost to the time that the others leave unexplained."""
        without = with_costs(costs, {name: 0.0})
        left = [1 / timings[each.name].rate - core_time(each, without, nodes) for each in workloads]
        matrix = [quantities(each, [name], nodes) for each in workloads]
        return with_costs(costs, {name: float(solve(np.array(matrix), np.array(left))[0])})

    costs = with_fitted(fit(FITTED, timings, cores=1), "sstable", FLUSHED, nodes=1)
    costs = with_fitted(costs, "counter", [COUNTER], nodes=1)
    costs = with_fitted(costs, "paxos", [TRANSACTION], nodes=1)
    costs = with_fitted(costs, "message", REPLICATED, nodes=2)
    costs = with_costs(costs, {"merged_row": median(samples[COMPACTED.name]), "busy_hand_off": 0.0})
    share, unexplained = real.LOADS["half"], []
    for each in FITTED:
        _, (latency,) = predict(each, costs, [timings[each.name].rate * share], nodes=1)
        unexplained.append(median(samples[each.name]["half"]) - latency)
    return with_costs(costs, {"busy_hand_off": max(0.0, median(unexplained) / share)})


def print_comparison(
    workloads: Sequence[CalibrationWorkload], samples: dict, costs: Costs, nodes: int
) -> None:
    headings = [
        "Workload",
        "Saturates at, a second",
        "Model",
        *(f"Median at a {load}, ms" for load in real.LOADS),
    ]
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for workload in workloads:
        measured = samples[workload.name]
        rate = median(rates := measured["rate"])
        model_rate, latencies = predict(
            workload, costs, [rate * share for share in real.LOADS.values()], nodes
        )
        cells = [workload.name, *_rates(rates, model_rate)]
        for load, model in zip(real.LOADS, latencies, strict=True):
            latency = median(measured[load])
            cells.append(
                _judged(f"{latency * 1e3:.2f}; model {model * 1e3:.2f}", 0.5 <= model / latency <= 2)
            )
        print(f"| {' | '.join(cells)} |", flush=True)


def _rates(measured: Sequence[float], model: float) -> list[str]:
    error = model / median(measured) - 1
    return [
        f"{_rounded(median(measured))} ({_rounded(min(measured))} to {_rounded(max(measured))})",
        _judged(f"{_rounded(model)} ({error:+.0%})", abs(error) <= 0.25),
    ]


def _rounded(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.0f}"


def _judged(figure: str, is_met: bool) -> str:
    return figure if is_met else f"{figure} **missed**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=Path, help=f"use those of an earlier run, such as {SAMPLES}")
    if not (file := parser.parse_args().samples):
        measured = uvloop.run(real.measure(nodes=1)) | uvloop.run(real.measure(nodes=2))
        (file := SAMPLES).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(measured))
    samples = json.loads(file.read_text())
    costs = fit_all(samples)
    print("| Cost | Fitted |\n|---|---|")
    for name in NAMES:
        print(f"| `{name}` | {getattr(costs, name) * 1e6:.3g} µs |")
    print("\n| Fitted workload | Saturates at, a second | Model |\n|---|---|---|")
    for nodes, workloads in (1, (*FITTED, *FLUSHED, COUNTER, TRANSACTION)), (2, REPLICATED):
        for workload in workloads:
            cells = _rates(samples[workload.name]["rate"], 1 / core_time(workload, costs, nodes))
            print(f"| {workload.name} | {' | '.join(cells)} |", flush=True)
    print_comparison(PREDICTED, samples, costs, nodes=1)
    print_comparison(PREDICTED_REPLICATED, samples, costs, nodes=2)


if __name__ == "__main__":
    main()
