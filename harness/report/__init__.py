"""A summary for people and for CI: one HTML page, JUnit XML and Markdown."""
