"""JUnit XML: a test for each target, a failed one for each new finding, a skipped one for each known bug."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cubesmith.harness.records.summary import Summary
from cubesmith.harness.report import wording
from cubesmith.harness.text import printable


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    """XML has no way to write most control characters."""
    element = SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})
    element.text = printable(text) or None
    return element


def junit_xml(summary: Summary, folder: Path) -> str:
    root = Element("testsuites")
    suite = _add(root, "testsuite", name="cubesmith", time=f"{summary.wall_seconds:.3f}")
    for name, target in summary.targets.items():
        case = _add(suite, "testcase", classname="cubesmith.targets", name=name)
        if not target.passed + target.failed:
            _add(case, "skipped", message="nothing was judged")
        counts = f"{target.passed} passed, {target.failed} failed, {target.unsupported} unsupported"
        _add(case, "system-out", f"{target.toolchain}: {counts}")
    if (verdict := summary.verdict)[0] and not summary.new:  # a reader of this file alone must see no pass
        case = _add(suite, "testcase", classname="cubesmith", name="verdict")
        _add(case, "error", "\n".join(wording.cautions(summary)), message=verdict[1])
    for finding in summary.findings:
        name = finding.known or f"{finding.id}: {wording.title(finding)}"
        group = "known" if finding.known else "base" if finding.in_base else "new"
        case = _add(suite, "testcase", classname=f"cubesmith.{group}", name=name)
        first_line = wording.shortened(finding.message.partition("\n")[0], 1, 300)
        if group != "new":
            _add(case, "skipped", message=first_line)
        else:
            message, kernel = wording.shortened(finding.message, 40), wording.kernel_of(finding, folder)
            command = wording.next_steps(finding)[0][1]
            parts = [wording.shortened(kernel, 200), message, command, f"Blamed: {finding.stage}"]
            _add(case, "failure", "\n\n".join(parts), type=finding.kind, message=first_line)
        _add(case, "system-out", f"Seen in {wording.programs(finding)}")
    tags = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    counts_by_tag = {name: str(len(suite.findall(tag))) for name, tag in tags.items()}
    suite.attrib |= counts_by_tag
    root.attrib |= {
        name: count for name, count in counts_by_tag.items() if name != "skipped"
    }  # as the schema has it
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'
