"""Writes a summary and its reports, beside the findings that they show."""

from pathlib import Path

from harness.campaign.records import SUMMARY_FILE, Summary, store
from harness.files import write_atomically
from harness.report.junit import junit_xml
from harness.report.markdown import step_summary
from harness.report.page import page

PAGE_FILE = "report.html"


def write_results(folder: Path, summary: Summary) -> None:
    store(folder / SUMMARY_FILE, summary)
    for name, text_of in ((PAGE_FILE, page), ("junit.xml", junit_xml), ("summary.md", step_summary)):
        write_atomically(folder / name, text_of(summary, folder))
