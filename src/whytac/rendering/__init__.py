"""Result records as terminal text, Markdown and HTML."""
