"""Writes a summary and its reports, beside the findings that they show."""

from pathlib import Path

from cubesmith.harness.records.folder import FIXED_CASES, JUNIT_FILE, MARKDOWN_FILE, PAGE_FILE
from cubesmith.harness.records.summary import SUMMARY_FILE, Summary
from cubesmith.harness.report.junit import junit_xml
from cubesmith.harness.report.markdown import step_summary
from cubesmith.harness.report.page import page
from cubesmith.triage.storage import store, write_atomically


def write_results(folder: Path, summary: Summary) -> None:
    store(folder / SUMMARY_FILE, summary)
    for name, text_of in ((PAGE_FILE, page), (JUNIT_FILE, junit_xml), (MARKDOWN_FILE, step_summary)):
        write_atomically(folder / name, text_of(summary, folder))
    # These are the regression tests, and no later summary has them.
    for fixed in summary.fixed:
        write_atomically(folder / FIXED_CASES / fixed.file, fixed.case_text)
