"""Results as terminal text, HTML, Markdown, JUnit and JSON."""
