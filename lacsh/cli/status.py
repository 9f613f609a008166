"""`lacsh status`."""

from lacsh import disk
from lacsh.cli.options import RunFolder
from lacsh.cli.terminal import say
from lacsh.paths import quoted


def status(folder: RunFolder) -> None:
    """Show a run's progress and convergence, even while it samples."""
    from lacsh.posterior import Posterior
    from lacsh.runs import derived, store
    from lacsh.runs.progress import duration, size
    from lacsh.runs.stopping import Ending
    from lacsh.summaries.convergence import extremes
    from lacsh.summaries.display import model_name
    from lacsh.summaries.sample import MOST_DRAWS

    path = store.locate(folder)
    running = disk.has_writer(path / "run")  # first: a run that ends meanwhile must not look killed
    run = store.StoredRun.open(path)
    ledger, fit = run.ledger, run.view(Posterior)
    goal, settings = ledger.goal, fit.settings
    finished = ledger.ended == Ending.FINISHED
    if finished:
        state = "finished"
    elif running:
        state = "running" if run.state else "running (warm-up)"
    else:
        state = f"stopped ({ledger.ended or 'killed or failed'})"
    bounds = [f"ESS {goal.until_ess:,.0f}"] if goal.until_ess else []
    bounds += [f"R-hat {goal.until_rhat:g}"] if goal.until_rhat else []
    draws = f"{run.length:,} of {ledger.aim:,} per chain ({100 * run.length // max(ledger.aim, 1)}%)"
    seconds = f"{duration(ledger.timing['warmup'])} warm-up, {duration(ledger.timing['sampling'])} sampling"
    if 0 < run.length < ledger.aim:
        seconds += f", about {duration(ledger.timing['sampling'] * (ledger.aim / run.length - 1))} to go"
    lines = {
        "State": state,
        "Study": f"{len(fit.problem.measurement.units):,} units, {fit.data.metrics.shape[1]} metrics",
        "Model": model_name(fit.problem),
        "Sampler": f"{fit.problem.sampler}, {settings.chains} chains, thinned by {settings.thin}",
        "Draws": draws + (f", going on until {' and '.join(bounds)}" if bounds else ""),
        "CPU time": seconds,
        "Disk": f"{size(run.length * run.draw_bytes)} of {size(ledger.aim * run.draw_bytes)}",
    }
    if run.length >= 4:
        ess, rhat = extremes(fit.diagnostics())
        verdict = "converged" if fit.converged else "not converged"
        lines["Convergence"] = f"smallest ESS {ess:,.0f}, largest R-hat {rhat:.3f}: {verdict}"
        if run.length * settings.chains > MOST_DRAWS:
            lines["Convergence"] += f" (from {MOST_DRAWS:,} evenly spaced draws)"
    if (path / derived.MARK).exists():
        lines["Report"] = "outdated: the run has changed since it was written"
    if not all(entry["exact"] for entry in ledger.history):
        lines["Note"] = "continued on another build or CPU, so valid but not bit for bit repeatable"
    for name, text in lines.items():
        say(f"{name + ':':<13}{text}")
    if not (finished or running):
        say(f"Continue with: lacsh resume {quoted(folder)}", "bold")
