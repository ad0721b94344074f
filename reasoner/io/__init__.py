"""Readers and writers that work on names: file formats, column layouts, dates, record tables and the verdict store."""
