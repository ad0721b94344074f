"""The local web page for queries and review, and its JSON API."""
