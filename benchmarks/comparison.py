"""Table rows that compare a measurement with a baseline and a target."""

from harness import Row, Timing, format_verdict

COMPARISON_HEADER = ("Job", "rrw", "Compared with", "Result", "Target", "")


def format_speedup_row(
    job: str, timing: Timing, baseline_name: str, baseline: Timing, min_speedup: float
) -> Row:
    """Return the row of a job that should be `min_speedup` times faster than `baseline`."""
    speedup = baseline.seconds / timing.seconds
    measurement = (job, timing, f"{baseline_name}: {baseline}", f"{speedup:.1f}x faster")
    return *measurement, f"{min_speedup}x", format_verdict(speedup >= min_speedup)


def format_time_ratio_row(
    job: str, timing: Timing, baseline_name: str, baseline: Timing, max_ratio: float
) -> Row:
    """Return the row of a job that should take at most `max_ratio` times as long as `baseline`."""
    ratio = timing.seconds / baseline.seconds
    measurement = (job, timing, f"{baseline_name}: {baseline}", f"{ratio:.2f}x the time")
    return *measurement, f"at most {max_ratio}x", format_verdict(ratio <= max_ratio)


def format_size_row(job: str, gigabytes: float, max_gigabytes: float) -> Row:
    """Return the row of a size that should be at most `max_gigabytes`."""
    target = f"at most {max_gigabytes} GB"
    return job, f"{gigabytes:.2g} GB", "", "", target, format_verdict(gigabytes <= max_gigabytes)
