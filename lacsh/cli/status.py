"""`lacsh status`."""

import shlex

from lacsh.cli.resume import RunFolder
from lacsh.cli.terminal import say


def status(folder: RunFolder) -> None:
    """Show a run's progress and convergence, even while it samples."""
    from lacsh.sampling import files, store
    from lacsh.sampling.goal import extremes
    from lacsh.sampling.progress import duration, size
    from lacsh.sampling.record import FINISHED
    from lacsh.summaries.sample import MOST_DRAWS

    path = store.locate(folder)
    running = files.has_writer(path / "run")  # first: a run that ends meanwhile must not look killed
    record = store.StoredRecord.open(path)
    ledger, fit = record.ledger, record.as_fit()
    goal, settings = ledger.goal, fit.settings
    if ledger.ended == FINISHED:
        state = FINISHED
    elif running:
        state = "running" if record.state else "running (warm-up)"
    else:
        state = f"stopped ({ledger.ended or 'killed or failed'})"
    bounds = [f"ESS {goal.until_ess:,.0f}"] if goal.until_ess else []
    bounds += [f"R-hat {goal.until_rhat:g}"] if goal.until_rhat else []
    draws = f"{record.length:,} of {ledger.aim:,} per chain ({100 * record.length // max(ledger.aim, 1)}%)"
    seconds = f"{duration(ledger.timing['warmup'])} warm-up, {duration(ledger.timing['sampling'])} sampling"
    if 0 < record.length < ledger.aim:
        seconds += f", about {duration(ledger.timing['sampling'] * (ledger.aim / record.length - 1))} to go"
    lines = {
        "State": state,
        "Study": f"{len(fit.data.units):,} units, {fit.data.metrics.shape[1]} metrics",
        "Sampler": f"{settings.sampler}, {settings.chains} chains, thinned by {settings.thin}",
        "Draws": draws + (f", going on until {' and '.join(bounds)}" if bounds else ""),
        "CPU time": seconds,
        "Disk": f"{size(record.length * record.draw_bytes)} of {size(ledger.aim * record.draw_bytes)}",
    }
    if record.length >= 4:
        ess, rhat = extremes(fit)
        verdict = "converged" if fit.converged else "not converged"
        lines["Convergence"] = f"smallest ESS {ess:,.0f}, largest R-hat {rhat:.3f}: {verdict}"
        if record.length * settings.chains > MOST_DRAWS:
            lines["Convergence"] += f" (from {MOST_DRAWS:,} evenly spaced draws)"
    if not all(entry["exact"] for entry in ledger.history):
        lines["Note"] = "continued on another build or CPU, so valid but not bit for bit repeatable"
    for name, text in lines.items():
        say(f"{name + ':':<13}{text}")
    if state.startswith("stopped"):
        say(f"Continue with: lacsh resume {shlex.quote(str(folder))}", "bold")
