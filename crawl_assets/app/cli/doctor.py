"""`crawl doctor`: whether each configured part works, and how to fix it if not."""

import typer

from crawl_assets.app.cli.output import FormatOption, print_rows
from crawl_assets.app.cli.terminal import printable


def doctor(format: FormatOption = "table") -> None:
    """Check the home, its files, jobs, secrets and Dagster, and name the fix for each fault.

    It makes no request, and exits with 1 if a check fails.

    Example: crawl doctor
    """
    from crawl_assets.app.cli.doctor_checks import Finding, examine

    findings = list(examine())
    if format != "table":
        print_rows(Finding._fields, findings, format)
    else:
        # Not a table, whose long cells would be cut to fit the terminal.
        width = max(len(finding.check) for finding in findings)
        for check, status, detail, fix in findings:
            print(printable(f"{status:<8} {check:<{width}}  {detail}"))
            if fix:
                print(printable(f"{'':<8} {'':<{width}}  Fix: {fix}"))
    if any(finding.status == "failed" for finding in findings):
        raise typer.Exit(1)
